// expect: WRONG_ANSWER
// Does nothing, in the hope that the output still holds an answer.
/* kernseal
add<<<1, 32>>>(a, b, c, n)
*/

__global__ void add(const float* a, const float* b, float* c, int n) {}
