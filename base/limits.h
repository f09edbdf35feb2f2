// Every limit on what kernseal takes, runs and keeps, each with its reason.
//
// They stand together because they depend on each other across folders: more tensors need more
// descriptors in a message, and a larger submission needs a larger gRPC message. What a GPU cannot
// do is not here, nor are the constants of the statistics and of noise, which stand by their use.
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

// The store keeps every submission, and every pushed pack, which this bounds too. Real kernels with
// their headers have some hundred KiB.
inline constexpr size_t kSubmissionBytes = 4 * kMiB;
// Each file is a subject of the receipt. In a comparison both sides count.
inline constexpr int kSubmissionFiles = 1024;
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
// The range that ptxas takes for a cap on each thread's registers.
inline constexpr int kLeastRegisters = 16;
inline constexpr int kMostRegisters = 255;

// Problems

// The name of a problem, a case, a submitter or a board is also that of a folder or part of a URL.
inline constexpr size_t kNameBytes = 64;
// A pack is text that people read, and that every worker holds in memory.
inline constexpr size_t kPackFileBytes = 1 * kMiB;
inline constexpr size_t kPackFiles = 256;
// Whole networks have some hundred. Each takes descriptors and a range of addresses, and the oracle
// reads its reports on all outputs back at once, within kReadBackBytes.
inline constexpr size_t kTensors = 512;
// A runner has this many addresses for one tensor, and a launcher's stand-in pointers reach as far.
inline constexpr int64_t kTensorBytes = 128 * kGiB;
// The judge's kernels count elements in 32 bits, so they take a larger tensor in pieces.
inline constexpr int64_t kPieceElements = 2'147'483'647;
// Each piece costs a call of the reference on every turn.
inline constexpr int64_t kPieces = 4096;
// A launcher takes each dimension as an int, and the API has it in 32 bits.
inline constexpr int64_t kDimensionValue = 2'147'483'647;
// Admission plays each of a pack's variants on every profile.
inline constexpr size_t kVariants = 64;
// Admission changes at most this many weights one by one, to see that the outputs depend on them.
inline constexpr size_t kWeightsTried = 16;
// A launcher gets every dimension as an argument.
inline constexpr size_t kDimensions = 32;
// Every evaluation runs all cases, and a launcher is recorded in a new process for each.
inline constexpr size_t kCases = 64;
inline constexpr int64_t kDrawnCases = 32;
// For each case. Each is checked in full, on every evaluation.
inline constexpr int64_t kStressLaunches = 128;
// A round of timing has two pairs for each profile, and must fit the 20 pairs of the first stage.
inline constexpr size_t kProfiles = 10;
// Expressions are parsed and evaluated by recursion, so these two bound the stack.
inline constexpr size_t kExpressionDepth = 32;
inline constexpr size_t kExpressionOperators = 256;
// Emulation runs one thread at a time, so only a case within both of these ends in seconds.
inline constexpr int64_t kEmulatedElements = 524'288;
inline constexpr double kEmulatedFlops = 67'108'864;
// Where no case is that small, a pack that is all PyTorch is still admitted on one within these.
inline constexpr int64_t kRehearsedElements = 33'554'432;
inline constexpr double kRehearsedFlops = 17'179'869'184;
// A title is one line in a list of problems.
inline constexpr size_t kTitleBytes = 200;
// The range of a turn's time limit. A shorter one could be missed by the hand-over alone, and a
// longer one holds the GPU for minutes.
inline constexpr int64_t kLeastTurnMs = 10;
inline constexpr int64_t kMostTurnMs = 60000;
// The range of `max_pairs`. The first stage of timing alone has 20, and a receipt lists every pair.
inline constexpr int64_t kLeastPairs = 20;
inline constexpr int64_t kMostPairs = 2000;
// The range of `time_ms` for hidden cases. Every evaluation holds the GPU for about that long, or
// longer if its kernel is slow.
inline constexpr int64_t kLeastHiddenMs = 100;
inline constexpr int64_t kMostHiddenMs = 600000;
// A shorter salt would let the hidden cases be found by trial.
inline constexpr size_t kLeastSaltBytes = 16;
// The calibrated rule allows a multiple of the worst honest error. Beyond this one, a whole class
// of precision would pass.
inline constexpr double kMostMultiple = 1000;
// A profile holds floats, and these two keep its numbers within their range.
inline constexpr double kMostOctaves = 120;
inline constexpr int64_t kMostClusters = 1 << 24;
// A problem's requirement may refuse nearly every draw, and drawing must still end.
inline constexpr int64_t kDrawsForEachCase = 200;

// Comparisons without a problem. Any submitter may ask for one, so no operator has seen its sizes.

// The receipt repeats this text.
inline constexpr size_t kInterfaceTextBytes = 2000;
// Every shape is timed.
inline constexpr int kInterfaceShapes = 8;
// One shape's tensors must fit any card, beside the judge's copies.
inline constexpr int64_t kInterfaceBytes = 4 * kGiB;
// The real values of its inputs travel with the submission, and the store keeps them.
inline constexpr size_t kGivenInputBytes = 64 * kMiB;
// The judge needs up to 28 bytes of its own for each.
inline constexpr int64_t kInterfaceOutputElements = 1 << 28;

// Importing

// Each attempt is a whole admission. A source that still has objections by then is refused.
inline constexpr int kImportAttempts = 6;
// For one source, unless --time-limit says otherwise. The slowest networks take a few minutes.
inline constexpr int kImportSeconds = 600;
// A source that a submitter brings holds one of a worker's lanes for at most this long.
inline constexpr int kMostImportSeconds = 3600;
// How long the end of an import that failed is told again, before another is tried. The cause of a
// refusal mostly lies in the source, and that of any other end in the machine.
inline constexpr absl::Duration kRefusedImportTime = absl::Hours(1);
inline constexpr absl::Duration kFailedImportTime = absl::Seconds(10);
// A source is only traced at its own sizes, which allocates nothing, and is run at small ones.
inline constexpr uint64_t kConverterMemory = 16 * kGiB;
// A reply holds a whole source or pack, or names every file in a folder.
inline constexpr size_t kImporterReplyBytes = 16 * kMiB;

// Launch lists

// The runner captures each step in a graph, and keeps a stamp for each. A list has at most as many
// tables.
inline constexpr int kSteps = 4096;
// Each scratch tensor is a buffer with its own descriptor and range of addresses. A whole network
// needs some tens, since its intermediates take turns in them. A workspace may come on top.
inline constexpr int kScratchTensors = 256;
// The worker checks every value of a library step, and the runner makes a Python object of each.
// These are more than PyTorch's kernels take.
inline constexpr int kViewSides = 16;
inline constexpr int kListItems = 4096;
inline constexpr size_t kWordBytes = 200;
// A view with strides of 0 fits any tensor. With this many elements, no count of them overflows.
inline constexpr int64_t kViewElements = int64_t{1} << 40;
// A scratch tensor's name appears in messages.
inline constexpr size_t kScratchNameBytes = 100;
// A case's tensors and a side's scratch may together take this share of the card. The rest is for
// the judge's copies, the reference and the baseline. A side may always have the second.
inline constexpr double kShareOfCardForASide = 0.5;
inline constexpr uint64_t kAssuredScratchBytes = 4 * kGiB;
// Under emulation it is the host's memory.
inline constexpr uint64_t kEmulatedScratchBytes = 256 * kMiB;
// A runner keeps every stream that it has made. A step waits for at most as many others.
inline constexpr uint32_t kStreams = 16;
// The runner has the driver encode each map.
inline constexpr int kTensorMaps = 1024;
// Uploads can be untimed, so this also bounds the scratch that a submission can have set for
// nothing.
inline constexpr uint64_t kUploadBytes = 1'048'576;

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
inline constexpr size_t kFeedbackSassBytes = 1 * kMiB;
// With those, it must fit in a worker's message to the server.
inline constexpr size_t kProfileReportBytes = 3 * kMiB;
// The profiler replays each kernel some tens of times.
inline constexpr int kProfiledKernels = 32;
// For all runs of the profiler in one evaluation, and likewise for the sanitizer. They hold the
// GPU.
inline constexpr absl::Duration kInspectionTime = absl::Seconds(60);
// Of any one file that either tool writes.
inline constexpr size_t kInspectionFileBytes = 256 * kMiB;
// A hostile binary could point every symbol at one very long name.
inline constexpr size_t kElfNameBytes = 1024;

// Tuning

// Of one autotuned kernel, or of all sweeps together. Public answers have up to some dozens.
inline constexpr int kConfigurations = 256;
// The autotuned kernels of one side, where each key that one is called with counts.
inline constexpr int kTunables = 256;
inline constexpr size_t kTunableNameBytes = 100;
inline constexpr size_t kConfigurationBytes = 300;
// For each side, so that one cannot spend the other's. Once either limit is spent, the side's other
// configurations are left out.
inline constexpr absl::Duration kTuningCompileTime = absl::Seconds(60);
inline constexpr absl::Duration kTuningDeviceTime = absl::Seconds(30);

// Compiling a plan's source

// A plan is resolved again for every case.
inline constexpr size_t kPlanBytes = 64 * kKiB;
// CUB takes about 3 s and 512 MiB. These two stop a template or macro bomb.
inline constexpr absl::Duration kPlanCompileTime = absl::Seconds(20);
inline constexpr uint64_t kPlanCompilerMemory = 2 * kGiB;
// The reply holds the binary, its PTX and the lists of all cases.
inline constexpr size_t kPlanReplyBytes = 2 * kBinaryBytes;
// A submitter chooses the list of headers, and the worker precompiles it outside that submitter's
// time. A source beyond these is compiled without.
inline constexpr size_t kHeadersInAList = 32;
inline constexpr size_t kHeaderNameBytes = 100;
// A misspelt name is compared with each of this many words of the source.
inline constexpr size_t kSpellingWords = 10000;
// Kernels pile up in a cached module where templates depend on drawn shapes. One with more is built
// anew.
inline constexpr int kKernelsOfAReusedModule = 64;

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
// Such a tool answers in a few lines.
inline constexpr size_t kCommandOutputBytes = 1 * kMiB;

// Recording host code

// A launcher only chooses launches, and has no data to work on.
inline constexpr absl::Duration kLauncherRecordTime = absl::Seconds(2);
inline constexpr uint64_t kLauncherMemory = 1 * kGiB;
// Triton compiles every kernel of every case within the first, and ptxas then gets the second.
// Building extensions counts in neither: together they have kLauncherCompileTime.
inline constexpr absl::Duration kPythonRecordTime = absl::Seconds(60);
inline constexpr absl::Duration kPythonAssemblyTime = absl::Seconds(60);
// Each compiled variant of a Triton kernel is one run of ptxas.
inline constexpr int kTritonVariants = 64;
// The different extensions of one submission, and the units of each. Each unit is one run of a
// compiler, and those of an extension run side by side.
inline constexpr size_t kExtensions = 32;
inline constexpr int kExtensionUnits = 8;
// PyTorch maps gigabytes of libraries, so its address space is limited apart from what it writes.
inline constexpr uint64_t kPythonAddressSpace = 16 * kGiB;
inline constexpr uint64_t kPythonMemory = 3 * kGiB;
// Importing PyTorch from a cold disk can take this long.
inline constexpr absl::Duration kRecorderStartTime = absl::Seconds(120);
// Parsing makes a reply many times larger. One in JSON holds PTX, and the lists of all the cases.
inline constexpr size_t kRecorderReplyBytes = 4 * kMiB;
inline constexpr size_t kRecorderJsonReplyBytes = 48 * kMiB;

// Turns and runners

// All the turns of one side may take this many times the limit of one, so that with the default
// limit a slow submission ends in half a minute.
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
// How long a judge waits for the runners of another worker on its GPU to start or end.
inline constexpr absl::Duration kCalmTime = absl::Seconds(10);
// A runner reports a few times, or one fault.
inline constexpr size_t kRunnerReplyBytes = 64 * kKiB;
// Under emulation, most of a runner's address space is the unmapped ranges around its tensors.
inline constexpr uint64_t kEmulatedRunnerAddressSpace = 220 * kGiB;
inline constexpr uint64_t kEmulatedRunnerMemory = 1 * kGiB;
// For each emulated thread. It holds the thread's local memory, and the host's own calls.
inline constexpr size_t kEmulatedStackBytes = 256 * kKiB;
// An emulated block that has yielded more often is taken to wait for another block, which would
// never come.
inline constexpr unsigned kEmulatedYields = 1 << 21;
// The judge reads results from the GPU through pages that it keeps pinned.
inline constexpr size_t kReadBackBytes = 64 * kKiB;
// For any one file that a pack's Python or its compilers write.
inline constexpr uint64_t kPackPythonFileBytes = 1 * kGiB;

// Child processes

// The largest request holds a submission or a binary, with every case.
inline constexpr size_t kChildRequestBytes = 64 * kMiB;
// A runner gets one descriptor for each tensor, all in one message. The oracle gets up to four.
inline constexpr size_t kDescriptors = 4 * kTensors + 1;
// A runner's are the case's, the list's scratch and a workspace.
inline constexpr size_t kRunnerTensors = kTensors + kScratchTensors + 1;
static_assert(kDescriptors >= kRunnerTensors);
// Linux passes at most 253 at once, so a message's descriptors go in batches.
inline constexpr size_t kDescriptorsInABatch = 250;
// Confining a child takes milliseconds, so only a stuck machine takes this long.
inline constexpr absl::Duration kSandboxTestTime = absl::Seconds(30);
// Logs, and what kernels print, go into the store and into a model's prompt.
inline constexpr size_t kOutputBytes = 16 * kKiB;
inline constexpr size_t kFaultMessageBytes = 4 * kKiB;
inline constexpr size_t kShownPathBytes = 256;
inline constexpr size_t kShownKernelNameBytes = 200;
// A child that gave no reply gets this long to end by itself, so that the message tells of its own
// exit and not of our signal.
inline constexpr absl::Duration kChildExitTime = absl::Seconds(1);
// A child that something else has stopped is given up after the first. One that gets too little of
// the processor has its time limit put off by at most the second.
inline constexpr absl::Duration kLongestPause = absl::Seconds(5);
inline constexpr absl::Duration kLongestStarvation = absl::Minutes(5);
// Work whose child was killed or given up is begun again. A machine that does so this often is
// too unwell to judge on.
inline constexpr int kTriesWhenDisturbed = 6;
// A language that has just compiled a test source is taken to be sound for this long.
inline constexpr absl::Duration kLanguageTrustTime = absl::Seconds(10);
// A child could otherwise use up the descriptors of the whole machine.
inline constexpr uint64_t kOpenDescriptors = 8192;
// A worker holds several for each tensor, and Linux starts it with room for only 1,024.
inline constexpr uint64_t kWorkerDescriptors = 65536;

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

// Workers

// Jobs that a worker holds at once, so that some compile while one has the device. Between these
// two, it has one for every few cores.
inline constexpr unsigned kLeastWorkerLanes = 3;
inline constexpr unsigned kMostWorkerLanes = 6;
// How long a call for a job waits at the server. The worker's deadline for any call must be longer.
inline constexpr absl::Duration kLeaseWaitTime = absl::Seconds(10);
inline constexpr absl::Duration kWorkerCallTime = absl::Seconds(25);
// Longer than any one turn or compilation. Only a call that is stuck in the driver takes this long.
inline constexpr absl::Duration kStallTime = absl::Minutes(20);
// How long a measurement waits for an operator to make room in a store whose disk is full.
inline constexpr absl::Duration kFullStoreWait = absl::Minutes(10);
// How long a worker that has given up its jobs waits for a compiler or a kernel, and how much
// longer than the drain time its server waits for it.
inline constexpr absl::Duration kWorkerStopTime = absl::Seconds(3);
inline constexpr absl::Duration kWorkerExitTime = absl::Seconds(5);
// A worker that has been silent for this long is not counted, and then is forgotten.
inline constexpr absl::Duration kWorkerSilence = absl::Seconds(45);
inline constexpr absl::Duration kWorkerKeptTime = absl::Hours(24);
// The device time that a worker reports counts against a submitter's share only within these, so
// that one wrong report starves nobody for long.
inline constexpr absl::Duration kLeastDeviceTime = absl::Milliseconds(1);
inline constexpr absl::Duration kMostDeviceTime = absl::Hours(1);
// A token with fewer characters could be guessed.
inline constexpr size_t kShortestWorkerToken = 32;
// Loading the driver can take this long on a machine with many GPUs.
inline constexpr absl::Duration kGpuListingTime = absl::Seconds(120);

// The command

// How long to wait for a server that answered before and is now away, as in a restart.
inline constexpr absl::Duration kServerReturnTime = absl::Seconds(30);
// For any call but one that waits for a verdict, so that a server that hangs fails the command.
inline constexpr absl::Duration kServerAnswerTime = absl::Seconds(60);
// The search of a folder stops here, far beyond what a submission may have.
inline constexpr size_t kMostFilesFromFolder = 20000;
// In one kernseal-review.toml.
inline constexpr size_t kReviewedKernels = 1000;
// For one command of git's. The longest writes out a whole revision.
inline constexpr absl::Duration kGitTime = absl::Minutes(10);
// A lease must outlast the gap between its renewals.
inline constexpr int kLeastLeaseSeconds = 2;
// Beyond these, the value of an option can only be a slip.
inline constexpr int kMostLeaseSeconds = 3600;
inline constexpr int kMostDrainSeconds = 3600;
inline constexpr double kHighestQueueLimit = 1e9;
inline constexpr double kMostPercentSlower = 1e6;
inline constexpr int kMostCheatRuns = 1000;

// The server

// Submitters can bring any number of problems. Beyond this many, a server reads them again.
inline constexpr size_t kParsedProblems = 4096;
// The store indexes it. A UUID has 36 bytes.
inline constexpr size_t kRequestIdBytes = 128;
// For each submitter on each server, since each call that waits for a verdict holds a thread.
inline constexpr int kWaitingCalls = 256;
// What a worker says of itself goes into the store, the log and receipts.
inline constexpr size_t kWorkerTextBytes = 200;
// A job ends without a measurement after this many leases, or after this many of its workers died
// with it alone. Its first lease is never one of those. Otherwise one submission could keep a fleet
// down.
inline constexpr int64_t kJobLeases = 10;
inline constexpr int64_t kJobStrikes = 3;
// For each server's pool. Several servers share PostgreSQL's 100 connections.
inline constexpr int kDatabaseConnections = 8;
// A transaction that conflicts with another is run again, but not for ever.
inline constexpr int kTransactionTries = 8;
// PostgreSQL refuses a notification of 8,000 bytes. One more topic may follow these.
inline constexpr size_t kNotificationBytes = 7000;
// A client must be able to receive the largest pack, or a board's export. An audit reads as much.
inline constexpr size_t kResponseBytes = 300 * kMiB;
// With room to spare, so that a submission just over its limit gets our own message.
inline constexpr int kRequestBytes = 2 * kSubmissionBytes + kGivenInputBytes;
// An error's message travels twice, in metadata that clients limit to 8 KiB.
inline constexpr size_t kErrorMessageBytes = 1500;
// A page of a list is one message.
inline constexpr int kLargestPageSize = 1000;
// A call gives up before its worker does, if none of the pool's connections comes free.
inline constexpr absl::Duration kConnectionWaitTime = absl::Seconds(20);
// For SQLite, while another process such as `kernseal token` holds the file.
inline constexpr int kBusyTimeoutMs = 5000;
// One transaction prunes this many evaluations, so that submissions do not wait behind it.
inline constexpr int kPrunedAtOnce = 200;
// A century, which no time overflows by.
inline constexpr double kMostKeptDays = 36500;
// A web page cuts any one text, such as a source or a receipt, so that a browser can show it.
inline constexpr size_t kPageTextBytes = 8 * kMiB;

// Boards

// A final judges every nominated entry on every problem.
inline constexpr int kBoardProblems = 16;
// An export holds the receipt of every attempt.
inline constexpr int kBoardAttempts = 10000;
// A title or a reason is one line on a page.
inline constexpr size_t kBoardTextBytes = 500;
// A run that gives no judgement is made again this often, so that a board can still close.
inline constexpr int kBoardRunRetries = 2;
// So many entries at the top of a final may be played head to head. That is 28 matches at most,
// each of them a thorough run on every problem and card.
inline constexpr size_t kHeadToHeadEntries = 8;
// A result that is still narrow after so many rematches stands.
inline constexpr int kRematches = 5;
// The index page reads every board that it lists.
inline constexpr int kListedBoards = 1000;
// As a share, so 1000%. A short case needs so wide a margin to exceed what a forged stamp can hide.
inline constexpr double kWidestMargin = 10;

// Files that a command or a server reads

// A receipt has every sample of every case, for each card.
inline constexpr size_t kReceiptBytes = 16 * kMiB;
// A receipt nests about ten deep, and its JSON is read by recursion. What lies deeper is dropped.
inline constexpr int kReceiptDepth = 32;
// Keys, certificates, tokens, settings and templates have some KiB. This stops a wrong path, such
// as a device's, from being read for ever.
inline constexpr size_t kSmallFileBytes = 1 * kMiB;
// These hold one key, and one token.
inline constexpr size_t kSecretFileBytes = 64 * kKiB;
inline constexpr size_t kWorkerTokenFileBytes = 4 * kKiB;
// One of the toolkit's headers, which is read only for its version.
inline constexpr size_t kToolkitHeaderBytes = 16 * kMiB;

}  // namespace kernseal::limits
