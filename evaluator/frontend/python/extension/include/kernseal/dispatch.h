// The AT_DISPATCH macros, which run a body with `scalar_t` as the type of a tensor's elements.
#pragma once

#include "tensor.h"

namespace kernseal {

inline c10::ScalarType Dispatched(c10::ScalarType type) { return type; }
inline c10::ScalarType Dispatched(const at::DeprecatedTypeProperties& type) {
  return type.scalarType();
}

}  // namespace kernseal

#define AT_DISPATCH_SWITCH(type, name, ...)                                            \
  [&] {                                                                                \
    const ::c10::ScalarType kernseal_type = ::kernseal::Dispatched(type);              \
    switch (kernseal_type) {                                                           \
      __VA_ARGS__                                                                      \
      default:                                                                         \
        ::kernseal::Raise("NotImplementedError", "", name, " does not take the type ", \
                          kernseal_type);                                              \
    }                                                                                  \
  }()

#define KERNSEAL_CASE(alias, type, ...)                    \
  case type: {                                             \
    using alias = ::c10::impl::ScalarTypeToCPPTypeT<type>; \
    return __VA_ARGS__();                                  \
  }

#define AT_DISPATCH_CASE(type, ...) KERNSEAL_CASE(scalar_t, type, __VA_ARGS__)

#define AT_DISPATCH_CASE_FLOATING_TYPES(...)    \
  AT_DISPATCH_CASE(::c10::kDouble, __VA_ARGS__) \
  AT_DISPATCH_CASE(::c10::kFloat, __VA_ARGS__)

#define AT_DISPATCH_CASE_REDUCED_FLOATING_TYPES(...) \
  AT_DISPATCH_CASE(::c10::kHalf, __VA_ARGS__)        \
  AT_DISPATCH_CASE(::c10::kBFloat16, __VA_ARGS__)

#define AT_DISPATCH_CASE_INTEGRAL_TYPES(...)   \
  AT_DISPATCH_CASE(::c10::kByte, __VA_ARGS__)  \
  AT_DISPATCH_CASE(::c10::kChar, __VA_ARGS__)  \
  AT_DISPATCH_CASE(::c10::kShort, __VA_ARGS__) \
  AT_DISPATCH_CASE(::c10::kInt, __VA_ARGS__)   \
  AT_DISPATCH_CASE(::c10::kLong, __VA_ARGS__)

#define AT_DISPATCH_CASE_ALL_TYPES(...)        \
  AT_DISPATCH_CASE_INTEGRAL_TYPES(__VA_ARGS__) \
  AT_DISPATCH_CASE_FLOATING_TYPES(__VA_ARGS__)

// A family of types, and up to three more.
#define KERNSEAL_AND0(family, type, name, ...) \
  AT_DISPATCH_SWITCH(type, name, AT_DISPATCH_CASE_##family(__VA_ARGS__))
#define KERNSEAL_AND1(family, first, type, name, ...) \
  AT_DISPATCH_SWITCH(type, name,                      \
                     AT_DISPATCH_CASE_##family(__VA_ARGS__) AT_DISPATCH_CASE(first, __VA_ARGS__))
#define KERNSEAL_AND2(family, first, second, type, name, ...)                                    \
  AT_DISPATCH_SWITCH(type, name,                                                                 \
                     AT_DISPATCH_CASE_##family(__VA_ARGS__) AT_DISPATCH_CASE(first, __VA_ARGS__) \
                         AT_DISPATCH_CASE(second, __VA_ARGS__))
#define KERNSEAL_AND3(family, first, second, third, type, name, ...)                             \
  AT_DISPATCH_SWITCH(type, name,                                                                 \
                     AT_DISPATCH_CASE_##family(__VA_ARGS__) AT_DISPATCH_CASE(first, __VA_ARGS__) \
                         AT_DISPATCH_CASE(second, __VA_ARGS__)                                   \
                             AT_DISPATCH_CASE(third, __VA_ARGS__))

#define AT_DISPATCH_FLOATING_TYPES(...) KERNSEAL_AND0(FLOATING_TYPES, __VA_ARGS__)
#define AT_DISPATCH_FLOATING_TYPES_AND(...) KERNSEAL_AND1(FLOATING_TYPES, __VA_ARGS__)
#define AT_DISPATCH_FLOATING_TYPES_AND2(...) KERNSEAL_AND2(FLOATING_TYPES, __VA_ARGS__)
#define AT_DISPATCH_FLOATING_TYPES_AND3(...) KERNSEAL_AND3(FLOATING_TYPES, __VA_ARGS__)
#define AT_DISPATCH_FLOATING_TYPES_AND_HALF(...) \
  KERNSEAL_AND1(FLOATING_TYPES, ::c10::kHalf, __VA_ARGS__)
#define AT_DISPATCH_REDUCED_FLOATING_TYPES(...) KERNSEAL_AND0(REDUCED_FLOATING_TYPES, __VA_ARGS__)

#define AT_DISPATCH_INTEGRAL_TYPES(...) KERNSEAL_AND0(INTEGRAL_TYPES, __VA_ARGS__)
#define AT_DISPATCH_INTEGRAL_TYPES_AND(...) KERNSEAL_AND1(INTEGRAL_TYPES, __VA_ARGS__)

#define AT_DISPATCH_ALL_TYPES(...) KERNSEAL_AND0(ALL_TYPES, __VA_ARGS__)
#define AT_DISPATCH_ALL_TYPES_AND(...) KERNSEAL_AND1(ALL_TYPES, __VA_ARGS__)
#define AT_DISPATCH_ALL_TYPES_AND2(...) KERNSEAL_AND2(ALL_TYPES, __VA_ARGS__)
#define AT_DISPATCH_ALL_TYPES_AND3(...) KERNSEAL_AND3(ALL_TYPES, __VA_ARGS__)

#define AT_DISPATCH_INDEX_TYPES(type, name, ...)                      \
  AT_DISPATCH_SWITCH(type, name,                                      \
                     KERNSEAL_CASE(index_t, ::c10::kInt, __VA_ARGS__) \
                         KERNSEAL_CASE(index_t, ::c10::kLong, __VA_ARGS__))
