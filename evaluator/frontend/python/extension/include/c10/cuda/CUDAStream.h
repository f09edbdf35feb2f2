#pragma once

#include <kernseal/streams.h>
