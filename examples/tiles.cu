// tiles.ll is made from this: see docs/kernels.md.
#include <__clang_cuda_builtin_vars.h>
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))

__global__ void total(const float *in, float *out, int n) {
  __shared__ float part[256];
  int tx = threadIdx.x, i = blockIdx.x * blockDim.x + tx;
  if (i >= n) return;
  part[tx] = in[i];
  __syncthreads();
  for (int k = blockDim.x / 2; k > 0; k >>= 1) {
    if (tx < k) part[tx] += part[tx + k];
    __syncthreads();
  }
  if (tx == 0) out[blockIdx.x] = part[0];
}

__global__ void transpose(const float *in, float *out, int w, int h) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  for (int y = 0; y < h; y++)
    out[x * h + y] = in[y * w + x];
}
