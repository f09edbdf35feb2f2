#pragma once

#include <kernseal/core.h>
