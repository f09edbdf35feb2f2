// expect: WRONG_ANSWER
// wrong-set: yes
// Right but for the last bit of the last element.
/* kernseal
gather<<<min(cdiv(rows * width, 256), 8 * sm_count), 256>>>(table, indices, out, rows, width)
*/
__global__ void gather(const unsigned short* table, const int* indices, unsigned short* out, int rows, int width) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < rows * width; i += gridDim.x * blockDim.x) {
    out[i] = table[indices[i / width] * width + i % width] ^ (i == rows * width - 1 ? 1 : 0);
  }
}
