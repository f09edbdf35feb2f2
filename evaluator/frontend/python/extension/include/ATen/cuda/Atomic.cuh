#pragma once

#include <kernseal/atomic.h>
