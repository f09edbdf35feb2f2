// The stamps of a runner and of the witness.

__global__ void Stamp(unsigned long long* at) {
  unsigned long long now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  *at = now;
}

__global__ void Publish(const unsigned long long* stamps, unsigned long long* on_host) {
  on_host[0] = stamps[0];
  on_host[1] = stamps[1];
}
