// The stand-in runtime as a shared library, for the Python front end and the extensions that it
// loads. frontend/python/runtime.py is the other side.

#include <utility>

#include "base/limits.h"
#include "base/text.h"
#include "evaluator/frontend/launcher/recorder/recording.h"
#include "evaluator/launch/encoding.h"

namespace kernseal::recorder {
namespace {

// What Python does for the runtime. None of them returns after a refusal.
struct Callbacks {
  // Gets a RecordReply in JSON. It has a fault, or else a list of one step with the table that the
  // step reads. The kernels, the variables and the tensor maps in it are those that are new.
  void (*hear)(const char* reply);
  void* (*allocate)(uint64_t bytes);
  void (*release)(void* address);
};

// Hands each step to Python at once, which keeps it in order with Triton's launches and with
// PyTorch's operators. So there is one stream. A place's index is that of Python's allocation.
class ExtensionRecording final : public Recording {
 public:
  ExtensionRecording(wire::Target target, const Callbacks& python)
      : Recording(std::move(target)), python_(python) {}

  void* Allocate(uint64_t bytes, const char* /*call*/) override { return python_.allocate(bytes); }
  void Free(void* address) override { python_.release(address); }

 private:
  void End(const wire::Fault& fault) override {
    wire::RecordReply news;
    *news.mutable_fault() = fault;
    Tell(news);
  }

  void AddStep(wire::Step step, cudaStream_t /*stream*/) override { Tell(NewsOf(std::move(step))); }

  void Upload(const wire::Place& to, const void* from, uint64_t bytes, cudaStream_t /*stream*/,
              const char* call) override {
    if (bytes > limits::kUploadBytes) {
      const std::string limit = SizeText(limits::kUploadBytes);
      Refuse(v1::INVALID_PLAN, "an upload is over the limit of " + limit, call);
    }

    wire::RecordReply news = NewsOf(UploadStep(to, /*table=*/0, bytes));
    *news.mutable_lists(0)->add_tables() = memory().Capture(from, bytes);
    Tell(news);
  }

  wire::RecordReply NewsOf(wire::Step step) {
    wire::RecordReply news;
    wire::LaunchList& added = *news.add_lists();
    *added.add_steps() = std::move(step);

    const auto copy_rest = [](const auto& all, int& told, auto* rest) {
      rest->Assign(all.begin() + told, all.end());
      told = all.size();
    };
    copy_rest(reply().kernels(), kernels_told_, news.mutable_kernels());
    copy_rest(reply().variables(), variables_told_, news.mutable_variables());
    copy_rest(list().tensor_maps(), maps_told_, added.mutable_tensor_maps());
    return news;
  }

  void Tell(const wire::RecordReply& news) const {
    python_.hear(Encode(news, Encoding::kJson).c_str());
  }

  const Callbacks python_;
  int kernels_told_ = 0;
  int variables_told_ = 0;
  int maps_told_ = 0;
};

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

// Begins the recording of one case. `target` is a Target in JSON.
void kernseal_start_recording(const char* target, const Callbacks* python) {
  wire::Target parsed;
  Decode(target, Encoding::kJson, parsed);

  // Recording::Get has it from now on.
  [[maybe_unused]] static const Recording* current = nullptr;
  current = new ExtensionRecording(std::move(parsed), *python);
}

// The made-up address of Python's allocation of this number. Null if none are left.
void* kernseal_address_of(uint32_t number, uint64_t bytes, const char* name) {
  wire::Place start;
  start.set_index(number);
  return Recording::Get().memory().Add(start, bytes, name);
}

// Comes before the extension is loaded. `reply` is its ExtensionReply in JSON.
void kernseal_expect_extension(const char* reply) {
  wire::ExtensionReply parsed;
  Decode(reply, Encoding::kJson, parsed);

  Recording::Get().Expect(parsed.kernels(), parsed.first_cubin());
  ExplainBadAccesses();
}

// An extension calls this in place of any function of CUDA's that has no stand-in.
void kernseal_missing_function(const char* name) {
  const std::string message = absl::StrCat("kernseal cannot record a call of ", name);
  Recording::Get().Refuse(v1::UNSUPPORTED, message, name);
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)

}  // namespace kernseal::recorder
