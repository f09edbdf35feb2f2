// torch::nn::functional. Each function calls its namesake in Python, with its options as keywords.
#pragma once

#include "functions.h"

namespace kernseal {

// Any value of an option, or braces around numbers.
struct Setting {
  template <class T>
  Setting(const T& given) : value(Call("same", {given})) {}
  Setting(std::initializer_list<int64_t> items) : Setting(c10::IntArrayRef(items)) {}
  Setting() = default;

  Object value;
};

#define KERNSEAL_OPTION(name) \
  Derived name(const Setting& setting) const { return With(#name, setting); }

// The options of every function, since Python refuses those that a function lacks.
template <class Derived>
class FunctionOptions {
 public:
  KERNSEAL_OPTION(align_corners)
  KERNSEAL_OPTION(alpha)
  KERNSEAL_OPTION(approximate)
  KERNSEAL_OPTION(beta)
  KERNSEAL_OPTION(bias)
  KERNSEAL_OPTION(ceil_mode)
  KERNSEAL_OPTION(count_include_pad)
  KERNSEAL_OPTION(dilation)
  KERNSEAL_OPTION(dim)
  KERNSEAL_OPTION(divisor_override)
  KERNSEAL_OPTION(dtype)
  KERNSEAL_OPTION(eps)
  KERNSEAL_OPTION(groups)
  KERNSEAL_OPTION(ignore_index)
  KERNSEAL_OPTION(inplace)
  KERNSEAL_OPTION(max_val)
  KERNSEAL_OPTION(min_val)
  KERNSEAL_OPTION(mode)
  KERNSEAL_OPTION(momentum)
  KERNSEAL_OPTION(negative_slope)
  KERNSEAL_OPTION(output_padding)
  KERNSEAL_OPTION(p)
  KERNSEAL_OPTION(padding)
  KERNSEAL_OPTION(reduction)
  KERNSEAL_OPTION(running_mean)
  KERNSEAL_OPTION(running_var)
  KERNSEAL_OPTION(scale_factor)
  KERNSEAL_OPTION(size)
  KERNSEAL_OPTION(stride)
  KERNSEAL_OPTION(threshold)
  KERNSEAL_OPTION(training)
  KERNSEAL_OPTION(use_input_stats)
  KERNSEAL_OPTION(value)
  KERNSEAL_OPTION(weight)

  const Object& keywords() const { return keywords_; }

 protected:
  void Set(const char* name, const Setting& setting) {
    keywords_ = CallMethod(keywords_, "__or__", {Call("keywords", {name, setting.value})});
  }

 private:
  Derived With(const char* name, const Setting& setting) const {
    Derived changed = static_cast<const Derived&>(*this);
    changed.Set(name, setting);
    return changed;
  }

  Object keywords_ = Call("keywords", {});
};

}  // namespace kernseal

// `first` is the option that the constructor takes.
#define KERNSEAL_OPTIONS(Options, first)                                  \
  struct Options : kernseal::FunctionOptions<Options> {                   \
    Options() = default;                                                  \
    Options(const kernseal::Setting& setting) { Set(#first, setting); }   \
    Options(std::initializer_list<int64_t> items) { Set(#first, items); } \
    template <class T>                                                    \
      requires std::is_arithmetic_v<T>                                    \
    Options(T number) {                                                   \
      Set(#first, number);                                                \
    }                                                                     \
  };

// A function of one tensor or of two, and then its options.
#define KERNSEAL_FUNCTIONAL1(name, Name, first)                                      \
  KERNSEAL_OPTIONS(Name##FuncOptions, first)                                         \
  inline Tensor name(const Tensor& input, const Name##FuncOptions& options = {}) {   \
    return Tensor(kernseal::Call("functional", {#name, options.keywords(), input})); \
  }
#define KERNSEAL_FUNCTIONAL2(name, Name, first)                                             \
  KERNSEAL_OPTIONS(Name##FuncOptions, first)                                                \
  inline Tensor name(const Tensor& input, const Tensor& other,                              \
                     const Name##FuncOptions& options = {}) {                               \
    return Tensor(kernseal::Call("functional", {#name, options.keywords(), input, other})); \
  }

namespace torch {

constexpr const char *kNone = "none", *kMean = "mean", *kSum = "sum";
constexpr const char *kValid = "valid", *kSame = "same";
constexpr const char *kConstant = "constant", *kReflect = "reflect", *kReplicate = "replicate";
constexpr const char *kCircular = "circular", *kNearest = "nearest", *kLinear = "linear";
constexpr const char *kBilinear = "bilinear", *kTrilinear = "trilinear", *kBicubic = "bicubic";

}  // namespace torch

namespace torch::nn::functional {

KERNSEAL_FUNCTIONAL2(conv1d, Conv1d, bias)
KERNSEAL_FUNCTIONAL2(conv2d, Conv2d, bias)
KERNSEAL_FUNCTIONAL2(conv3d, Conv3d, bias)
KERNSEAL_FUNCTIONAL2(conv_transpose1d, ConvTranspose1d, bias)
KERNSEAL_FUNCTIONAL2(conv_transpose2d, ConvTranspose2d, bias)
KERNSEAL_FUNCTIONAL2(conv_transpose3d, ConvTranspose3d, bias)

KERNSEAL_FUNCTIONAL1(avg_pool1d, AvgPool1d, kernel_size)
KERNSEAL_FUNCTIONAL1(avg_pool2d, AvgPool2d, kernel_size)
KERNSEAL_FUNCTIONAL1(avg_pool3d, AvgPool3d, kernel_size)
KERNSEAL_FUNCTIONAL1(max_pool1d, MaxPool1d, kernel_size)
KERNSEAL_FUNCTIONAL1(max_pool2d, MaxPool2d, kernel_size)
KERNSEAL_FUNCTIONAL1(max_pool3d, MaxPool3d, kernel_size)
KERNSEAL_FUNCTIONAL1(adaptive_avg_pool1d, AdaptiveAvgPool1d, output_size)
KERNSEAL_FUNCTIONAL1(adaptive_avg_pool2d, AdaptiveAvgPool2d, output_size)
KERNSEAL_FUNCTIONAL1(adaptive_avg_pool3d, AdaptiveAvgPool3d, output_size)

KERNSEAL_FUNCTIONAL1(group_norm, GroupNorm, num_groups)
KERNSEAL_FUNCTIONAL1(instance_norm, InstanceNorm, running_mean)
KERNSEAL_FUNCTIONAL1(layer_norm, LayerNorm, normalized_shape)
KERNSEAL_FUNCTIONAL1(normalize, Normalize, p)

KERNSEAL_FUNCTIONAL1(elu, ELU, alpha)
KERNSEAL_FUNCTIONAL1(gelu, GELU, approximate)
KERNSEAL_FUNCTIONAL1(hardtanh, Hardtanh, min_val)
KERNSEAL_FUNCTIONAL1(leaky_relu, LeakyReLU, negative_slope)
KERNSEAL_FUNCTIONAL1(log_softmax, LogSoftmax, dim)
KERNSEAL_FUNCTIONAL1(relu, ReLU, inplace)
KERNSEAL_FUNCTIONAL1(relu6, ReLU6, inplace)
KERNSEAL_FUNCTIONAL1(selu, SELU, inplace)
KERNSEAL_FUNCTIONAL1(softmax, Softmax, dim)
KERNSEAL_FUNCTIONAL1(softplus, Softplus, beta)

KERNSEAL_FUNCTIONAL1(dropout, Dropout, p)
KERNSEAL_FUNCTIONAL1(interpolate, Interpolate, size)
KERNSEAL_FUNCTIONAL1(pad, Pad, pad)
KERNSEAL_FUNCTIONAL1(unfold, Unfold, kernel_size)

KERNSEAL_FUNCTIONAL2(cosine_similarity, CosineSimilarity, dim)
KERNSEAL_FUNCTIONAL2(cross_entropy, CrossEntropy, weight)
KERNSEAL_FUNCTIONAL2(mse_loss, MSELoss, reduction)

KERNSEAL_OPTIONS(BatchNormFuncOptions, weight)
inline Tensor batch_norm(const Tensor& input, const Tensor& mean, const Tensor& variance,
                         const BatchNormFuncOptions& options = {}) {
  return Tensor(
      kernseal::Call("functional", {"batch_norm", options.keywords(), input, mean, variance}));
}

inline Tensor linear(const Tensor& input, const Tensor& weight, const Tensor& bias = {}) {
  return Tensor(kernseal::Call("functional", {"linear", nullopt, input, weight, bias}));
}
inline Tensor mish(const Tensor& input) {
  return Tensor(kernseal::Call("functional", {"mish", nullopt, input}));
}
inline Tensor silu(const Tensor& input) {
  return Tensor(kernseal::Call("functional", {"silu", nullopt, input}));
}

}  // namespace torch::nn::functional
