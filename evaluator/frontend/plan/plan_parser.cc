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
struct NeedName : Need<Token<Name>, "a name"> {};
struct Let : seq<Word<TAO_PEGTL_STRING("let")>, NeedName, Need<Mark<'='>, "'='">, NeedExpr>, Kept {};
struct Lengths : seq<Mark<'['>, NeedExpr, star<Mark<','>, NeedExpr>, Need<Mark<']'>, "',' or ']'">> {};
struct NotLaunch : not_at<one<'<', ':'>> {};
struct Scratch : seq<Word<TAO_PEGTL_STRING("scratch")>, NotLaunch, NeedName, Need<Mark<':'>, "': TYPE[LENGTH]'">,
                     Need<Token<TypeName>, "a type, such as f32">, Need<plus<Lengths>, "'[LENGTH]'">>, Kept {};
struct Zero : seq<Word<TAO_PEGTL_STRING("zero")>, NotLaunch, sor<seq<Mark<'('>, NeedName, Close>, NeedName>>, Kept {};

struct KernelName : seq<opt<two<':'>>, list<identifier, two<':'>>>, Kept {};
struct TemplateEnd : seq<one<'>'>, Blanks, three<'<'>> {};
struct TemplateText : until<at<TemplateEnd>, seq<not_at<three<'<'>>, not_one<';'>>>, Kept {};
struct Template : seq<not_at<three<'<'>>, one<'<'>, TemplateText, Mark<'>'>> {};
struct Dim3Word : Word<TAO_PEGTL_STRING("dim3")> {};
struct Size : sor<seq<Dim3Word, Mark<'('>, NeedExpr, star<Mark<','>, NeedExpr>, Close>,
                  seq<Mark<'('>, Expr, plus<Mark<','>, NeedExpr>, Close>,
                  NeedExpr>, Kept {};
struct SharedBytes : seq<NeedExpr>, Kept {};
struct LaunchArguments : Arguments, Kept {};
struct Launch : seq<Token<KernelName>, opt<Template>, Token<three<'<'>>, Size, Need<Mark<','>, "', BLOCK'">, Size,
                    opt<Mark<','>, SharedBytes, opt<Mark<','>, Mark<'0'>>>, Need<Token<three<'>'>>, "'>>>'">,
                    Need<Mark<'('>, "'(ARGUMENTS)'">, LaunchArguments>, Kept {};

struct Statements;
struct Body : seq<Need<Mark<'{'>, "'{'">, Statements,
                  Need<Mark<'}'>, "'}', let, scratch, zero, if or KERNEL<<<GRID, BLOCK>>>(...)">>, Kept, Nested {};
struct IfWord : Word<TAO_PEGTL_STRING("if")> {};
struct ElseWord : Word<TAO_PEGTL_STRING("else")> {};
struct Branch : seq<IfWord, NeedExpr, Body>, Kept {};
struct LastBranch : seq<Body>, Kept {};
struct If : seq<Branch, star<ElseWord, Branch>, opt<ElseWord, LastBranch>>, Kept {};
struct Statements : star<sor<Mark<';'>, Let, Scratch, Zero, If, Launch>> {};
struct WholePlan : seq<Blanks, Statements, Need<eof, "let, scratch, zero, if or KERNEL<<<GRID, BLOCK>>>(...)">> {};
// clang-format on

using Kind = Statement::Kind;

absl::Status AddExpressions(const Node& parent, std::vector<Expression>& expressions) {
  for (const auto& child : parent.children) {
    if (!child->is_type<Expr>()) continue;
    ASSIGN_OR_RETURN(expressions.emplace_back(), ToExpression(*child));
  }
  return absl::OkStatus();
}

// Splits at the commas outside parentheses. Pieces of a nested template join up again unchanged.
std::vector<std::string> SplitTemplateArguments(const std::string& text) {
  const std::string line = absl::StrJoin(
      absl::StrSplit(WithoutComments(text), absl::ByAnyChar(" \t\n"), absl::SkipEmpty()), " ");
  std::vector<std::string> pieces(line.empty() ? 0 : 1);
  int depth = 0;
  for (const char c : line) {
    depth += (c == '(') - (c == ')');
    if (c == ',' && depth == 0) {
      pieces.emplace_back();
    } else if (c != ' ' || !pieces.back().empty()) {
      pieces.back() += c;
    }
  }
  return pieces;
}

absl::Status ConvertLaunch(const Node& node, Statement& launch) {
  for (const auto& child : node.children) {
    if (child->is_type<TemplateText>())
      launch.template_arguments = SplitTemplateArguments(child->string());
    if (child->is_type<Size>())
      RETURN_IF_ERROR(AddExpressions(*child, launch.grid.empty() ? launch.grid : launch.block));
    if (child->is_type<SharedBytes>()) RETURN_IF_ERROR(AddExpressions(*child, launch.shared_bytes));
    if (child->is_type<LaunchArguments>()) RETURN_IF_ERROR(AddExpressions(*child, launch.values));
  }
  if (launch.grid.size() > 3 || launch.block.size() > 3)
    return Invalid("a grid or a block has at most three sizes");
  return absl::OkStatus();
}

absl::StatusOr<Plan> ConvertAll(const Node& parent, int& line) {
  Plan plan;
  for (const auto& node : parent.children) {
    line = static_cast<int>(node->begin().line);
    Statement& statement = plan.emplace_back(Statement{.line = line});
    RETURN_IF_ERROR(AddExpressions(*node, statement.values));
    if (node->is_type<If>() || node->is_type<Branch>() || node->is_type<LastBranch>()) {
      statement.kind = node->is_type<If>() ? Kind::kIf : Kind::kBranch;
      ASSIGN_OR_RETURN(statement.body,
                       ConvertAll(node->is_type<If>() ? *node : *node->children.back(), line));
      continue;
    }
    statement.name = node->children[0]->string();
    if (node->is_type<Zero>()) {
      statement.kind = Kind::kZero;
    } else if (node->is_type<Scratch>()) {
      statement.kind = Kind::kScratch;
      ASSIGN_OR_RETURN(statement.type, ParseDataType(node->children[1]->string()));
    } else if (node->is_type<Launch>()) {
      statement.kind = Kind::kLaunch;
      RETURN_IF_ERROR(ConvertLaunch(*node, statement));
    }
  }
  return plan;
}

}  // namespace
}  // namespace grammar

absl::StatusOr<Plan> ParsePlan(const std::string& text, int& line) {
  line = 1;
  if (text.size() > limits::kPlanBytes)
    return Invalid("the plan is over the limit of ", SizeText(limits::kPlanBytes));
  ASSIGN_OR_RETURN(const auto root, grammar::ParseTree<grammar::WholePlan>(text, line));
  return grammar::ConvertAll(*root, line);
}

}  // namespace kernseal
