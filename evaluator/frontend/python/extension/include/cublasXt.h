// The toolkit's header of this name would clash with our cublas_v2.h.
#pragma once

#include <cublas_v2.h>
