// TORCH_CHECK and its kin, and the text of their messages.
#pragma once

#include "bridge.h"

namespace kernseal {

// One piece of a message. Python writes it as a stream would.
template <class T>
Value Piece(const T& piece) {
  if constexpr (requires { toString(piece); }) {
    return Value(toString(piece));
  } else if constexpr (std::is_same_v<T, char>) {
    return Value(Value::kText, 1, &piece);
  } else if constexpr (std::is_pointer_v<T> && !std::is_convertible_v<T, const char*>) {
    return Value(reinterpret_cast<int64_t>(piece));
  } else if constexpr (!std::is_class_v<T> || IsRange<T> || requires { ToValue(piece); }) {
    return Value(piece);
  } else {
    return Value("?");
  }
}

template <class... Pieces>
Object Message(const Pieces&... pieces) {
  return Call("message", {Piece(pieces)...});
}

// Raises one of Python's built-in exceptions. `otherwise` is the message if there are no pieces.
template <class... Pieces>
[[noreturn]] void Raise(const char* exception, const char* otherwise, const Pieces&... pieces) {
  Call("raise", {exception, otherwise, Piece(pieces)...});
  __builtin_unreachable();
}

}  // namespace kernseal

// Lets a type of ours be written to a stream.
#define KERNSEAL_PRINTABLE(...)                                                                    \
  template <class Character, class Traits>                                                         \
  std::basic_ostream<Character, Traits>& operator<<(std::basic_ostream<Character, Traits>& stream, \
                                                    const __VA_ARGS__& value) {                    \
    return stream << ::kernseal::Message(value)->text;                                             \
  }

#ifdef KERNSEAL_USES_STRING
namespace c10 {

template <class... Pieces>
std::string str(const Pieces&... pieces) {
  return kernseal::Message(pieces...)->text;
}

}  // namespace c10
#endif

// A block and not a statement, since sources leave out the semicolon after it.
#define KERNSEAL_CHECK(exception, condition, ...)                                     \
  if (!(condition)) {                                                                 \
    ::kernseal::Raise(exception, "the check `" #condition "` failed", ##__VA_ARGS__); \
  }

#define TORCH_CHECK(...) KERNSEAL_CHECK("RuntimeError", __VA_ARGS__)
#define TORCH_CHECK_INDEX(...) KERNSEAL_CHECK("IndexError", __VA_ARGS__)
#define TORCH_CHECK_TYPE(...) KERNSEAL_CHECK("TypeError", __VA_ARGS__)
#define TORCH_CHECK_VALUE(...) KERNSEAL_CHECK("ValueError", __VA_ARGS__)
#define TORCH_CHECK_NOT_IMPLEMENTED(...) KERNSEAL_CHECK("NotImplementedError", __VA_ARGS__)
#define TORCH_INTERNAL_ASSERT(...) TORCH_CHECK(__VA_ARGS__)
#define TORCH_INTERNAL_ASSERT_DEBUG_ONLY(...) TORCH_CHECK(__VA_ARGS__)
#define AT_ASSERT(...) TORCH_CHECK(__VA_ARGS__)
#define AT_ASSERTM(...) TORCH_CHECK(__VA_ARGS__)

#define AT_ERROR(...) ::kernseal::Raise("RuntimeError", "", ##__VA_ARGS__)
#define C10_THROW_ERROR(type, ...) AT_ERROR(__VA_ARGS__)

#define TORCH_WARN(...) ::kernseal::Call("note", {::kernseal::Message(__VA_ARGS__)});
#define TORCH_WARN_ONCE(...) TORCH_WARN(__VA_ARGS__)

namespace kernseal {

// What a comparison's macro gives. More of a message may be written to it, and is dropped.
struct Compared {
  template <class T>
  Compared operator<<(const T&) const {
    return *this;
  }
};

}  // namespace kernseal

#define KERNSEAL_COMPARE(left, relation, right)                                            \
  [](const auto& first, const auto& second) {                                              \
    TORCH_CHECK(first relation second,                                                     \
                "the check `" #left " " #relation " " #right "` failed: ", first, " and ", \
                second);                                                                   \
    return ::kernseal::Compared();                                                         \
  }(left, right)

#define TORCH_CHECK_EQ(left, right) KERNSEAL_COMPARE(left, ==, right)
#define TORCH_CHECK_NE(left, right) KERNSEAL_COMPARE(left, !=, right)
#define TORCH_CHECK_LE(left, right) KERNSEAL_COMPARE(left, <=, right)
#define TORCH_CHECK_LT(left, right) KERNSEAL_COMPARE(left, <, right)
#define TORCH_CHECK_GE(left, right) KERNSEAL_COMPARE(left, >=, right)
#define TORCH_CHECK_GT(left, right) KERNSEAL_COMPARE(left, >, right)
