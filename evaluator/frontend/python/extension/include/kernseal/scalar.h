// The types of a tensor's elements, and c10::Scalar, which is one number of any of them.
#pragma once

#include "check.h"

#ifdef KERNSEAL_USES_NARROW_FLOATS
#include "half.h"
#endif

// Each element type with its name in Python, and its size.
#define KERNSEAL_SCALAR_TYPES(X)       \
  X(Byte, "uint8", 1)                  \
  X(Char, "int8", 1)                   \
  X(Short, "int16", 2)                 \
  X(Int, "int32", 4)                   \
  X(Long, "int64", 8)                  \
  X(Half, "float16", 2)                \
  X(Float, "float32", 4)               \
  X(Double, "float64", 8)              \
  X(ComplexHalf, "complex32", 4)       \
  X(ComplexFloat, "complex64", 8)      \
  X(ComplexDouble, "complex128", 16)   \
  X(Bool, "bool", 1)                   \
  X(BFloat16, "bfloat16", 2)           \
  X(Float8_e5m2, "float8_e5m2", 1)     \
  X(Float8_e4m3fn, "float8_e4m3fn", 1) \
  X(UInt16, "uint16", 2)               \
  X(UInt32, "uint32", 4)               \
  X(UInt64, "uint64", 8)

// Those that have a type in C++.
#define KERNSEAL_CPP_TYPES(X) \
  X(Byte, uint8_t)            \
  X(Char, int8_t)             \
  X(Short, int16_t)           \
  X(Int, int)                 \
  X(Long, int64_t)            \
  X(Half, c10::Half)          \
  X(Float, float)             \
  X(Double, double)           \
  X(Bool, bool)               \
  X(BFloat16, c10::BFloat16)  \
  X(UInt16, uint16_t)         \
  X(UInt32, uint32_t)         \
  X(UInt64, uint64_t)

namespace c10 {

struct Half;
struct BFloat16;

#define KERNSEAL_ENUMERATOR(name, ...) name,
enum class ScalarType : int8_t { KERNSEAL_SCALAR_TYPES(KERNSEAL_ENUMERATOR) Undefined };

#define KERNSEAL_CONSTANT(name, ...) constexpr ScalarType k##name = ScalarType::name;
KERNSEAL_SCALAR_TYPES(KERNSEAL_CONSTANT)

template <class T>
struct CppTypeToScalarType {
  static_assert(std::is_void_v<T*>,
                "no tensor has elements of this type: use at::Half for half, at::BFloat16 for "
                "__nv_bfloat16 and int64_t for long long, and cast the pointer");
};

namespace impl {
template <ScalarType kType>
struct ScalarTypeToCPPType;
template <ScalarType kType>
using ScalarTypeToCPPTypeT = typename ScalarTypeToCPPType<kType>::type;
}  // namespace impl

#define KERNSEAL_TRAITS(name, Type)              \
  template <>                                    \
  struct CppTypeToScalarType<Type> {             \
    static constexpr ScalarType value = k##name; \
  };                                             \
  template <>                                    \
  struct impl::ScalarTypeToCPPType<k##name> {    \
    using type = Type;                           \
  };
KERNSEAL_CPP_TYPES(KERNSEAL_TRAITS)

}  // namespace c10

namespace kernseal {

struct ElementType {
  const char* name;
  const char* python_name;
  size_t bytes;
};

#define KERNSEAL_ROW(name, python_name, bytes) {#name, python_name, bytes},
constexpr ElementType kElementTypes[] = {KERNSEAL_SCALAR_TYPES(KERNSEAL_ROW){"Undefined", "", 0}};

inline c10::ScalarType ScalarTypeNamed(const char* python_name) {
  for (int i = 0; i < static_cast<int>(c10::ScalarType::Undefined); ++i) {
    if (strcmp(kElementTypes[i].python_name, python_name) == 0) return c10::ScalarType(i);
  }
  Unsupported(Message("the type torch.", python_name)->text);
}

}  // namespace kernseal

namespace c10 {

inline const char* toString(ScalarType type) { return kernseal::kElementTypes[int(type)].name; }
inline size_t elementSize(ScalarType type) { return kernseal::kElementTypes[int(type)].bytes; }
KERNSEAL_PRINTABLE(ScalarType)

inline kernseal::Value ToValue(ScalarType type) {
  return kernseal::Value::TorchName(kernseal::kElementTypes[int(type)].python_name);
}

inline bool isReducedFloatingType(ScalarType type) {
  return type == kHalf || type == kBFloat16 || type == kFloat8_e5m2 || type == kFloat8_e4m3fn;
}
inline bool isFloatingType(ScalarType type) {
  return type == kFloat || type == kDouble || isReducedFloatingType(type);
}
inline bool isComplexType(ScalarType type) {
  return type == kComplexHalf || type == kComplexFloat || type == kComplexDouble;
}
inline bool isIntegralType(ScalarType type, bool with_bool = false) {
  return type == kBool ? with_bool : !isFloatingType(type) && !isComplexType(type);
}

class Scalar {
 public:
  Scalar() = default;
  Scalar(bool value) : type_(kBool), integer_(value) {}

  template <class T>
    requires std::is_integral_v<T>
  Scalar(T value) : integer_(value) {}

  template <class T>
    requires std::is_floating_point_v<T> || std::is_same_v<T, Half> || std::is_same_v<T, BFloat16>
  Scalar(T value) : type_(kDouble), real_(value) {}

  template <class T>
  T to() const {
    return isFloatingPoint() ? static_cast<T>(real_) : static_cast<T>(integer_);
  }
  bool toBool() const { return to<bool>(); }
  int toInt() const { return to<int>(); }
  int64_t toLong() const { return to<int64_t>(); }
  float toFloat() const { return to<float>(); }
  double toDouble() const { return to<double>(); }

  ScalarType type() const { return type_; }
  bool isBoolean() const { return type_ == kBool; }
  bool isFloatingPoint() const { return type_ == kDouble; }
  bool isIntegral(bool with_bool = false) const { return isIntegralType(type_, with_bool); }

  Scalar operator-() const { return isFloatingPoint() ? Scalar(-real_) : Scalar(-integer_); }

  friend kernseal::Value ToValue(const Scalar& scalar) {
    if (scalar.isBoolean()) return scalar.toBool();
    if (scalar.isFloatingPoint()) return scalar.real_;
    return scalar.integer_;
  }

 private:
  ScalarType type_ = kLong;
  int64_t integer_ = 0;
  double real_ = 0;
};

}  // namespace c10

namespace caffe2 {

// What Tensor::dtype gives.
class TypeMeta {
 public:
  TypeMeta() = default;

  static TypeMeta fromScalarType(c10::ScalarType type) {
    TypeMeta meta;
    meta.type_ = type;
    return meta;
  }
  template <class T>
  static TypeMeta Make() {
    return fromScalarType(c10::CppTypeToScalarType<T>::value);
  }

  c10::ScalarType toScalarType() const { return type_; }
  size_t itemsize() const { return elementSize(type_); }
  const char* name() const { return toString(type_); }
  template <class T>
  bool Match() const {
    return *this == Make<T>();
  }

  friend bool operator==(TypeMeta left, TypeMeta right) { return left.type_ == right.type_; }
  friend bool operator==(TypeMeta left, c10::ScalarType right) { return left.type_ == right; }
  friend const char* toString(TypeMeta meta) { return meta.name(); }
  friend kernseal::Value ToValue(TypeMeta meta) { return meta.type_; }

 private:
  c10::ScalarType type_ = c10::ScalarType::Undefined;
};

KERNSEAL_PRINTABLE(TypeMeta)

}  // namespace caffe2

namespace c10 {

inline ScalarType typeMetaToScalarType(caffe2::TypeMeta meta) { return meta.toScalarType(); }
inline caffe2::TypeMeta scalarTypeToTypeMeta(ScalarType type) {
  return caffe2::TypeMeta::fromScalarType(type);
}

}  // namespace c10
