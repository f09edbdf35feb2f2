#include <cstdlib>

#include "project/add.cuh"

void solution(const float* a, const float* b, float* c, int n) { launch_add(a, b, c, n); }

int main() { std::abort(); }
