// The stamps of a runner and of the witness.

// Writes the GPU's timer, in nanoseconds.
__global__ void Stamp(unsigned long long* at) {
  unsigned long long now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  *at = now;
}

// Copies a turn's first and last stamps to where the host can read them.
__global__ void Publish(const unsigned long long* stamps, unsigned long long* on_host) {
  on_host[0] = stamps[0];
  on_host[1] = stamps[1];
}
