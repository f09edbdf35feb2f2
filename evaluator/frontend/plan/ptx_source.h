// Submissions whose device code is PTX. A plan launches its entries.
#pragma once

#include "evaluator/frontend/front_end.h"
#include "evaluator/frontend/setting.h"

namespace kernseal {

// The first file that begins as PTX must, whatever its name. Null if there is none, or if another
// file is CUDA with a plan of its own.
const wire::Source* FindPtx(const BuildRequest& request);

// A refusal if the files are a cubin or a fat binary, and no source.
std::optional<wire::Fault> RefuseBinaries(const BuildRequest& request);

// Runs a confined ptxas, and audits the binary. The build has no lists yet, and its module has
// every entry as a kernel.
absl::StatusOr<Build> AssemblePtx(const FrontEndSetting& setting, const BuildRequest& request,
                                  const wire::Source& ptx, absl::Time deadline);

}  // namespace kernseal
