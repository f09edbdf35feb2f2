// The grammar of plans, and the conversion of its tree into statements.

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/limits.h"
#include "base/text.h"
#include "evaluator/frontend/plan/plan.h"
#include "evaluator/problem/grammar.h"
#include "evaluator/problem/source_text.h"
#include "evaluator/problem/type_names.h"

namespace kernseal {
namespace grammar {
namespace {

// clang-format off

// let NAME = EXPR
struct NeedName : Need<Token<Name>, "a name"> {};
struct Let : seq<Word<TAO_PEGTL_STRING("let")>,
                 NeedName, Need<Mark<'='>, "'='">, NeedExpr>, Kept {};

// scratch NAME: TYPE[EXPR, ...]
// A kernel may be called `scratch` or `zero` too, and then '<' or "::" follows the word.
struct Lengths : seq<Mark<'['>, NeedExpr, star<Mark<','>, NeedExpr>,
                     Need<Mark<']'>, "',' or ']'">> {};
struct NotLaunch : not_at<one<'<', ':'>> {};
struct Scratch : seq<Word<TAO_PEGTL_STRING("scratch")>, NotLaunch, NeedName,
                     Need<Mark<':'>, "': TYPE[LENGTH]'">,
                     Need<Token<TypeName>, "a type, such as f32">,
                     Need<plus<Lengths>, "'[LENGTH]'">>, Kept {};

// zero NAME, or zero(NAME)
struct Zero : seq<Word<TAO_PEGTL_STRING("zero")>, NotLaunch,
                  sor<seq<Mark<'('>, NeedName, Close>, NeedName>>, Kept {};

// KERNEL<TEMPLATE ARGUMENTS>. These may be any C++, so they run to the '>' before the "<<<".
struct KernelName : seq<opt<two<':'>>, list<identifier, two<':'>>>, Kept {};
struct TemplateEnd : seq<one<'>'>, Blanks, three<'<'>> {};
struct TemplateText : until<at<TemplateEnd>, seq<not_at<three<'<'>>, not_one<';'>>>, Kept {};
struct Template : seq<not_at<three<'<'>>, one<'<'>, TemplateText, Mark<'>'>> {};

// A grid or a block: dim3(X, ...), (X, Y, ...) or X
struct Dim3Word : Word<TAO_PEGTL_STRING("dim3")> {};
struct Size : sor<seq<Dim3Word, Mark<'('>, NeedExpr, star<Mark<','>, NeedExpr>, Close>,
                  seq<Mark<'('>, Expr, plus<Mark<','>, NeedExpr>, Close>,
                  NeedExpr>, Kept {};

// KERNEL<<<GRID, BLOCK, BYTES, 0>>>(ARGUMENTS), where the bytes and the stream 0 may be left out.
struct SharedBytes : seq<NeedExpr>, Kept {};
struct LaunchArguments : Arguments, Kept {};
struct Launch : seq<Token<KernelName>, opt<Template>,
                    Token<three<'<'>>, Size, Need<Mark<','>, "', BLOCK'">, Size,
                    opt<Mark<','>, SharedBytes, opt<Mark<','>, Mark<'0'>>>,
                    Need<Token<three<'>'>>, "'>>>'">,
                    Need<Mark<'('>, "'(ARGUMENTS)'">, LaunchArguments>, Kept {};

// if EXPR { ... } else if EXPR { ... } else { ... }
struct Statements;
struct Body : seq<Need<Mark<'{'>, "'{'">,
                  Statements,
                  Need<Mark<'}'>, "'}', let, scratch, zero, if or KERNEL<<<GRID, BLOCK>>>(...)">>,
              Kept, Nested {};
struct IfWord : Word<TAO_PEGTL_STRING("if")> {};
struct ElseWord : Word<TAO_PEGTL_STRING("else")> {};
struct Branch : seq<IfWord, NeedExpr, Body>, Kept {};
struct LastBranch : seq<Body>, Kept {};
struct If : seq<Branch, star<ElseWord, Branch>, opt<ElseWord, LastBranch>>, Kept {};

struct Statements : star<sor<Mark<';'>, Let, Scratch, Zero, If, Launch>> {};
struct WholePlan : seq<Blanks, Statements,
                       Need<eof, "let, scratch, zero, if or KERNEL<<<GRID, BLOCK>>>(...)">> {};

// clang-format on

using Kind = Statement::Kind;

// Converts those of the node's own children that are expressions.
absl::Status AddExpressions(const Node& parent, std::vector<Expression>& expressions) {
  for (const auto& child : parent.children) {
    if (!child->is_type<Expr>()) continue;
    ASSIGN_OR_RETURN(Expression expression, ToExpression(*child));
    expressions.push_back(std::move(expression));
  }
  return absl::OkStatus();
}

// The code on one line, without comments, and with one space between its words.
std::string OnOneLine(const std::string& text) {
  const std::string code = WithoutComments(text);
  const std::vector<absl::string_view> words =
      absl::StrSplit(code, absl::ByAnyChar(" \t\n"), absl::SkipEmpty());
  return absl::StrJoin(words, " ");
}

// Splits at the commas outside parentheses. Pieces of a nested template join up again unchanged.
std::vector<std::string> SplitTemplateArguments(const std::string& text) {
  const std::string line = OnOneLine(text);
  if (line.empty()) return {};

  std::vector<std::string> pieces(1);
  int depth = 0;
  for (const char c : line) {
    if (c == '(') ++depth;
    if (c == ')') --depth;

    const bool is_leading_space = c == ' ' && pieces.back().empty();
    if (c == ',' && depth == 0) {
      pieces.emplace_back();
    } else if (!is_leading_space) {
      pieces.back() += c;
    }
  }
  return pieces;
}

absl::Status ConvertLaunch(const Node& node, Statement& launch) {
  for (const auto& child : node.children) {
    if (child->is_type<TemplateText>()) {
      launch.template_arguments = SplitTemplateArguments(child->string());
    } else if (child->is_type<Size>()) {
      // The grid comes first.
      std::vector<Expression>& sizes = launch.grid.empty() ? launch.grid : launch.block;
      RETURN_IF_ERROR(AddExpressions(*child, sizes));
    } else if (child->is_type<SharedBytes>()) {
      RETURN_IF_ERROR(AddExpressions(*child, launch.shared_bytes));
    } else if (child->is_type<LaunchArguments>()) {
      RETURN_IF_ERROR(AddExpressions(*child, launch.values));
    }
  }

  if (launch.grid.size() > 3 || launch.block.size() > 3) {
    return Invalid("a grid or a block has at most three sizes");
  }
  return absl::OkStatus();
}

Kind KindOf(const Node& node) {
  if (node.is_type<Let>()) return Kind::kLet;
  if (node.is_type<Scratch>()) return Kind::kScratch;
  if (node.is_type<Zero>()) return Kind::kZero;
  if (node.is_type<Launch>()) return Kind::kLaunch;
  if (node.is_type<If>()) return Kind::kIf;
  return Kind::kBranch;
}

absl::StatusOr<Plan> ConvertChildren(const Node& parent, int& line);

absl::StatusOr<Statement> ConvertStatement(const Node& node, int& line) {
  line = static_cast<int>(node.begin().line);
  Statement statement{.kind = KindOf(node), .line = line};
  RETURN_IF_ERROR(AddExpressions(node, statement.values));

  if (statement.kind == Kind::kIf) {
    ASSIGN_OR_RETURN(statement.body, ConvertChildren(node, line));
    return statement;
  }
  if (statement.kind == Kind::kBranch) {
    const Node& body = *node.children.back();
    ASSIGN_OR_RETURN(statement.body, ConvertChildren(body, line));
    return statement;
  }

  statement.name = node.children[0]->string();
  if (statement.kind == Kind::kScratch) {
    ASSIGN_OR_RETURN(statement.type, ParseDataType(node.children[1]->string()));
  } else if (statement.kind == Kind::kLaunch) {
    RETURN_IF_ERROR(ConvertLaunch(node, statement));
  }
  return statement;
}

absl::StatusOr<Plan> ConvertChildren(const Node& parent, int& line) {
  Plan plan;
  for (const auto& child : parent.children) {
    ASSIGN_OR_RETURN(Statement statement, ConvertStatement(*child, line));
    plan.push_back(std::move(statement));
  }
  return plan;
}

}  // namespace
}  // namespace grammar

absl::StatusOr<Plan> ParsePlan(const std::string& text, int& line) {
  line = 1;
  if (text.size() > limits::kPlanBytes) {
    return Invalid("the plan is over the limit of ", SizeText(limits::kPlanBytes));
  }

  ASSIGN_OR_RETURN(const auto root, grammar::ParseTree<grammar::WholePlan>(text, line));
  return grammar::ConvertChildren(*root, line);
}

}  // namespace kernseal
