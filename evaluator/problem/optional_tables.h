// Reads the tables of problem.toml that a pack may leave out: [rule], [timing], [baseline] and
// [module]. Complaints go to the reader.
#pragma once

#include "evaluator/problem/problem.h"
#include "evaluator/problem/toml_reader.h"

namespace kernseal {

Rule ReadRuleTable(TomlReader& table);

// Sets the problem's sustained, turn_limit and max_pairs.
void ReadTimingTable(TomlReader table, Problem& problem);

// Sets the problem's compiles_baseline and gemm. Needs its tensors.
void ReadBaselineTable(TomlReader table, Problem& problem);

ModuleCall ReadModuleTable(TomlReader table);
FunctionCall ReadFunctionTable(TomlReader table);
Libraries ReadLibrariesTable(TomlReader table);

}  // namespace kernseal
