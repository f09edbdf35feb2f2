// All of PyTorch's interface that needs no header of CUDA's. Every usual header leads here.
#pragma once

#include "dispatch.h"
#include "functions.h"
#include "numbers.h"

#ifdef KERNSEAL_USES_INDEXING
#include "indexing.h"
#endif
#ifdef KERNSEAL_USES_FUNCTIONAL
#include "functional.h"
#endif
#ifdef KERNSEAL_USES_MODULE
#include "module.h"
#endif
#ifdef KERNSEAL_USES_LIBRARY
#include "library.h"
#endif
