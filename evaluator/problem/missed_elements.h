// Where the wrong elements of an output lie, which tells a missing tail from a wrong formula.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace kernseal {

// The ends of their indices, counted row by row, and of their columns.
struct MissedElements {
  int64_t first = 0;
  int64_t last = 0;
  int64_t first_column = 0;
  int64_t last_column = 0;
  // The length of the rows in which it was compared. That need not be the output's last side.
  int64_t columns = 1;
};

// Such as "96 of 3000 elements are wrong, all in the last 32 columns". `compared` is less than the
// shape holds where only some rows were checked.
std::string DescribeMissed(const MissedElements& missed, int64_t wrong, int64_t compared,
                           const std::vector<int64_t>& shape);

}  // namespace kernseal
