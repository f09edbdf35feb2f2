#pragma once

__global__ void add(const float* a, const float* b, float* c, int n);
void launch_add(const float* a, const float* b, float* c, int n);
