// Precompiled headers, for sources that start by including a heavy one.
//
// A submission only chooses a list of the toolkit's headers. A process that never sees a submission
// precompiles them, and the front end can only read the result.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace kernseal {

// The part at the start of a source that a precompiled header could stand for.
struct LeadingIncludes {
  // The <headers> that come before any other code, or none unless one of them is heavy.
  std::vector<std::string> headers;
  // The offset of the line after the last of them.
  size_t end = 0;
};

// Finds none unless MayPrecompile allows them.
LeadingIncludes FindLeadingIncludes(const std::string& source);

// Whether one of these is heavy, they are few enough, and they can name nothing outside the include
// folders.
bool MayPrecompile(const std::vector<std::string>& headers);

// The same for the same headers in the same order.
std::string PrecompiledFileName(const std::vector<std::string>& headers);

// The source that the precompiled header is made from.
std::string SourceToPrecompile(const std::vector<std::string>& headers);

// The source with the end of its precompiled part marked. Its lines keep their numbers.
std::string MarkPrecompiledPart(const std::string& source, const LeadingIncludes& includes);

}  // namespace kernseal
