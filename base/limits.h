// Every limit on what kernseal takes, runs and keeps, each with its reason.
//
// They stand together because they depend on each other across folders: more tensors need more
// descriptors in a message, and a larger submission needs a larger gRPC message. What a GPU cannot
// do is not here, nor are the constants of the statistics, which evaluator/stats has.
//
// A limit that users can meet is stated in docs/. evaluator/problem/limits.py repeats the few that
// Python needs, and a test holds the two together.
#pragma once

#include <cstddef>
#include <cstdint>

#include "absl/time/time.h"

namespace kernseal::limits {

inline constexpr uint64_t kKiB = 1024;
inline constexpr uint64_t kMiB = 1024 * kKiB;
inline constexpr uint64_t kGiB = 1024 * kMiB;

// Submissions

// The store keeps every submission. Real kernels with their headers have some hundred KiB.
inline constexpr size_t kSubmissionBytes = 4 * kMiB;
// Each file is a subject of the receipt. In a comparison both sides count.
inline constexpr int kSubmissionFiles = 64;
// A file's name becomes part of a compiler's path, and of the receipt.
inline constexpr size_t kFileNameBytes = 200;
// The receipt repeats the nonce. This is ample for a digest or a commit's name.
inline constexpr size_t kNonceBytes = 256;
// These three go on a compiler's command line, and into the receipt.
inline constexpr int kDefines = 64;
inline constexpr size_t kDefineBytes = 200;
inline constexpr int kIncludeFolders = 16;
// Each card that a request or a board's final asks for is a job of its own.
inline constexpr int kCards = 16;

// Problems

// The name of a problem, a case, a submitter or a board is also that of a folder or part of a URL.
inline constexpr size_t kNameBytes = 64;
// A pack is text that people read, and that every worker holds in memory.
inline constexpr size_t kPackFileBytes = 1 * kMiB;
inline constexpr size_t kPackFiles = 256;
// The oracle reads its reports on all outputs back at once, within kReadBackBytes.
inline constexpr size_t kTensors = 16;
// The judge's kernels count elements in 32 bits, and a launcher takes each dimension as an int.
inline constexpr int64_t kElements = INT32_MAX;
// A launcher gets every dimension as an argument.
inline constexpr size_t kDimensions = 32;
// Every evaluation runs all cases, and a launcher is recorded in a new process for each.
inline constexpr size_t kCases = 64;
inline constexpr int64_t kDrawnCases = 32;
// A round of timing has two pairs for each profile, and must fit the 20 pairs of the first stage.
inline constexpr size_t kProfiles = 10;
// Expressions are parsed and evaluated by recursion, so these two bound the stack.
inline constexpr size_t kExpressionDepth = 32;
inline constexpr size_t kExpressionOperators = 256;
// Emulation runs one thread at a time, so only a case within both of these ends in seconds.
inline constexpr int64_t kEmulatedElements = 1 << 19;
inline constexpr double kEmulatedFlops = 1 << 26;

// Comparisons without a problem. Any submitter may ask for one, so no operator has seen its sizes.

// The receipt repeats this text.
inline constexpr size_t kInterfaceTextBytes = 2000;
// Every shape is timed.
inline constexpr int kInterfaceShapes = 8;
// One shape's tensors must fit any card, beside the judge's copies.
inline constexpr int64_t kInterfaceBytes = 4 * kGiB;
// The judge needs up to 28 bytes of its own for each.
inline constexpr int64_t kInterfaceOutputElements = 1 << 28;

// Importing

// Each attempt is a whole admission. One that still has objections by then keeps them.
inline constexpr int kImportAttempts = 6;
// Converting runs the source on the CPU, at many sizes.
inline constexpr absl::Duration kConversionTime = absl::Minutes(5);
// The reply holds a whole pack.
inline constexpr size_t kImporterReplyBytes = 16 * kMiB;

// Launch lists

// The runner captures each step in a graph, and keeps a stamp for each.
inline constexpr int kSteps = 256;
// Each scratch tensor is a buffer with its own descriptor and range of addresses.
inline constexpr int kScratchTensors = 32;
// A scratch tensor's name appears in messages.
inline constexpr size_t kScratchNameBytes = 100;
// Scratch is poisoned before every turn, and must leave the card's memory to the judge.
inline constexpr uint64_t kScratchBytes = 4 * kGiB;
// Under emulation it is the host's memory.
inline constexpr uint64_t kEmulatedScratchBytes = 256 * kMiB;
// A runner keeps every stream that it has made.
inline constexpr uint32_t kStreams = 16;
// The runner has the driver encode each map. This is four for every step.
inline constexpr int kTensorMaps = 1024;
// Uploads can be untimed, so this also bounds the scratch that a submission can have set for
// nothing.
inline constexpr uint64_t kUploadBytes = 1 * kMiB;

// Binaries

// The runner loads and checks each of a module's kernels and variables before the first turn.
inline constexpr int kKernels = 256;
// Binaries are cached, and are sent to a runner in one message.
inline constexpr size_t kBinaryBytes = 16 * kMiB;
// __device__ variables take the card's memory, outside the limit on scratch.
inline constexpr uint64_t kGlobalBytes = 256 * kMiB;
// Every resident thread gets this much, so a larger frame could take the judge's memory.
inline constexpr int kLocalBytes = 16 * kKiB;
// A mangled name, which for one of CUTLASS's kernels runs to thousands of bytes.
inline constexpr size_t kSymbolBytes = 64 * kKiB;
// The worker itself reads these from a binary or from PTX, which may be hostile. A real kernel
// beyond the last fails the runner's check of its parameters.
inline constexpr size_t kImports = 4096;
inline constexpr size_t kPtxEntries = 4096;
inline constexpr int kPtxParametersInAll = 1 << 16;
// As much as a module keeps for feedback, which the store then keeps too.
inline constexpr size_t kFeedbackPtxBytes = 1 * kMiB;

// Compiling a plan's source

// A plan is resolved again for every case.
inline constexpr size_t kPlanBytes = 64 * kKiB;
// CUB takes about 3 s and 512 MiB. These two stop a template or macro bomb.
inline constexpr absl::Duration kPlanCompileTime = absl::Seconds(20);
inline constexpr uint64_t kPlanCompilerMemory = 2 * kGiB;
// The reply holds the binary, its PTX and the lists of all cases.
inline constexpr size_t kPlanReplyBytes = 2 * kBinaryBytes;

// Compiling with nvcc, g++ and ptxas

// CUTLASS takes minutes and gigabytes.
inline constexpr absl::Duration kLauncherCompileTime = absl::Seconds(300);
inline constexpr uint64_t kCompilerMemory = 4 * kGiB;
// A tool's files lie in memory. One that passes only between tools can be far larger than one that
// the worker reads.
inline constexpr uint64_t kCompilerWrittenBytes = 512 * kMiB;
inline constexpr uint64_t kCompilerResultBytes = 64 * kMiB;
// The worker searches this much of a log for the first errors.
inline constexpr size_t kCompilerLogBytes = 1 * kMiB;
// A trusted tool that is only asked about itself may still have to load from a cold disk.
inline constexpr absl::Duration kToolQueryTime = absl::Seconds(30);
inline constexpr absl::Duration kPythonQueryTime = absl::Seconds(60);

// Recording host code

// A launcher only chooses launches, and has no data to work on.
inline constexpr absl::Duration kLauncherRecordTime = absl::Seconds(2);
inline constexpr uint64_t kLauncherMemory = 1 * kGiB;
// Triton compiles every kernel of every case within this time, and ptxas then gets as long again.
inline constexpr absl::Duration kPythonRecordTime = absl::Seconds(60);
inline constexpr absl::Duration kPythonAssemblyTime = absl::Seconds(60);
// Each compiled variant of a Triton kernel is one run of ptxas.
inline constexpr int kTritonVariants = 64;
// PyTorch maps gigabytes of libraries, so its address space is limited apart from what it writes.
inline constexpr uint64_t kPythonAddressSpace = 16 * kGiB;
inline constexpr uint64_t kPythonMemory = 3 * kGiB;
// Importing PyTorch from a cold disk can take this long.
inline constexpr absl::Duration kRecorderStartTime = absl::Seconds(120);
// Parsing makes a reply many times larger. One in JSON holds PTX, and the lists of all the cases.
inline constexpr size_t kRecorderReplyBytes = 4 * kMiB;
inline constexpr size_t kRecorderJsonReplyBytes = 16 * kMiB;

// Turns and runners

// All the turns of one side may take this many times the limit of one, so that no submission holds
// the GPU for minutes.
inline constexpr int kTurnLimitsInAll = 30;
// Emulation is slow, so a turn gets at least this, whatever the problem says.
inline constexpr absl::Duration kEmulatedTurnTime = absl::Seconds(5);
// A turn that does nothing takes under a millisecond, unless the GPU hangs.
inline constexpr absl::Duration kEmptyTurnTime = absl::Seconds(10);
// Likewise for the judge's own queue of work, which holds the reference.
inline constexpr absl::Duration kJudgeQueueTime = absl::Seconds(120);
// For a runner's answer to anything but a turn. Loading cuBLAS from a cold disk can take the first,
// and torch.compile the second.
inline constexpr absl::Duration kRunnerSetUpTime = absl::Seconds(60);
inline constexpr absl::Duration kPythonRunnerSetUpTime = absl::Minutes(5);
// A runner reports a few times, or one fault.
inline constexpr size_t kRunnerReplyBytes = 64 * kKiB;
// Under emulation, most of a runner's address space is the unmapped ranges around its tensors.
inline constexpr uint64_t kEmulatedRunnerAddressSpace = 14 * kGiB;
inline constexpr uint64_t kEmulatedRunnerMemory = 1 * kGiB;
// The judge reads results from the GPU through one page that it keeps pinned.
inline constexpr size_t kReadBackBytes = 4096;

// Child processes

// The largest request holds a submission or a binary, with every case.
inline constexpr size_t kChildRequestBytes = 64 * kMiB;
// A runner gets one descriptor for each tensor, all in one message.
inline constexpr size_t kDescriptors = 64;
static_assert(kDescriptors >= kTensors + kScratchTensors);
// The sandbox's test child does nothing, so only a stuck machine takes this long.
inline constexpr absl::Duration kSandboxTestTime = absl::Seconds(30);
// Logs, and what kernels print, go into the store and into a model's prompt.
inline constexpr size_t kOutputBytes = 16 * kKiB;
inline constexpr size_t kFaultMessageBytes = 4 * kKiB;
inline constexpr size_t kShownPathBytes = 256;

// What a worker keeps between evaluations. Beyond these, it makes the thing again.

inline constexpr size_t kCachedModules = 256;
inline constexpr size_t kCachedModuleBytes = 128 * kMiB;
inline constexpr size_t kCachedProblems = 256;
inline constexpr size_t kLoadedPackModules = 64;
// Precompiled headers are large, and few lists of heavy headers are common.
inline constexpr size_t kPrecompiledHeaders = 4;
inline constexpr size_t kPrecompiledHeaderBytes = 512 * kMiB;
// Freed GPU memory must leave room for the runners, and each shared buffer holds a descriptor.
inline constexpr uint64_t kKeptGpuBytes = 6 * kGiB;
inline constexpr size_t kKeptGpuBuffers = 256;

// The server

// The store indexes it. A UUID has 36 bytes.
inline constexpr size_t kRequestIdBytes = 128;
// Each call that waits for a verdict holds a thread.
inline constexpr int kWaitingCalls = 256;
// What a worker says of itself goes into the store, the log and receipts.
inline constexpr size_t kWorkerTextBytes = 200;
// A job ends without a measurement after this many leases, or after this many of its workers died
// with it alone. Otherwise one submission could keep a fleet down.
inline constexpr int64_t kJobLeases = 10;
inline constexpr int64_t kJobStrikes = 3;
// Several servers share PostgreSQL's 100 connections.
inline constexpr int kDatabaseConnections = 8;
// A transaction that conflicts with another is run again, but not for ever.
inline constexpr int kTransactionTries = 8;
// PostgreSQL refuses a notification of 8,000 bytes.
inline constexpr size_t kNotificationBytes = 7000;
// A client must be able to receive the largest pack, or a board's export.
inline constexpr size_t kResponseBytes = 300 * kMiB;

// Boards

// A final judges every nominated entry on every problem.
inline constexpr int kBoardProblems = 16;
// An export holds the receipt of every attempt.
inline constexpr int kBoardAttempts = 10000;
// A title or a reason is one line on a page.
inline constexpr size_t kBoardTextBytes = 500;
// A run that gives no judgement is made again this often, so that a board can still close.
inline constexpr int kBoardRunRetries = 2;
// The index page reads every board that it lists.
inline constexpr int kListedBoards = 1000;

// Files that a command or a server reads

// A receipt has every sample of every case, for each card.
inline constexpr size_t kReceiptBytes = 16 * kMiB;
// A receipt nests about ten deep, and its JSON is read by recursion.
inline constexpr int kReceiptDepth = 32;
// Keys, certificates, tokens, settings and templates have some KiB. This stops a wrong path, such
// as a device's, from being read for ever.
inline constexpr size_t kSmallFileBytes = 1 * kMiB;

}  // namespace kernseal::limits
