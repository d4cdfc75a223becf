#include <hip/hip_runtime.h>
#include <limits>

struct Cluster {
    float x, y;
    float sum_x, sum_y;
    int members;
};

__global__ void assign(const float2* points, int n, Cluster* clusters, int k) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    int best = 0;
    float nearest = std::numeric_limits<float>::max();
    for (int c = 0; c < k; ++c) {
        const float distance = hypotf(points[i].x - clusters[c].x, points[i].y - clusters[c].y);
        if (distance < nearest) nearest = distance, best = c;
    }
    atomicAdd(&clusters[best].sum_x, points[i].x);
    atomicAdd(&clusters[best].sum_y, points[i].y);
    atomicAdd(&clusters[best].members, 1);
}

__global__ void recentre(Cluster* clusters) {
    Cluster& c = clusters[threadIdx.x];
    if (c.members) c = {c.sum_x / c.members, c.sum_y / c.members, 0, 0, 0};
}

void kmeans(const float2* points, int n, Cluster* clusters, int k, int rounds) {
    while (rounds--) {
        assign<<<(n + 255) / 256, 256>>>(points, n, clusters, k);
        recentre<<<1, k>>>(clusters);
    }
}
