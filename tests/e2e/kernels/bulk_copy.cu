// Has the bulk copies of TMA, in each direction. It is compiled, and never run.
/* kernseal
copy<<<1, 32>>>(a, c)
*/
__global__ void copy(const float* map, float* out) {
  __shared__ alignas(128) float tile[256];
  __shared__ unsigned long long barrier;
  const unsigned to = __cvta_generic_to_shared(tile);
  const unsigned signal = __cvta_generic_to_shared(&barrier);

  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes "
      "[%0], [%1, {0, 0}], [%2];" ::"r"(to),
      "l"(map), "r"(signal));
  asm volatile(
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], 1024, [%2];" ::
          "r"(to),
      "l"(map), "r"(signal));
  asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 1024;" ::"l"(out), "r"(to));
}
