// Ordinary kernels, written as users write them.

kernel void saxpy(global float* y, global const float* x, float a, int n) {
  const int i = get_global_id(0);
  if (i < n) y[i] = a * x[i] + y[i];
}

kernel void stencil(global float* out, global const float* in, int width, int height) {
  const int x = get_global_id(0), y = get_global_id(1), i = y * width + x;
  if (x == 0 || y == 0 || x >= width - 1 || y >= height - 1) return;
  out[i] = 0.2f * (in[i] + in[i - 1] + in[i + 1] + in[i - width] + in[i + width]);
}

kernel void matmul(global float* c, global const float* a, global const float* b, int n) {
  const int column = get_global_id(0), row = get_global_id(1);
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += a[row * n + k] * b[k * n + column];
  c[row * n + column] = sum;
}

kernel void tiled_matmul(global float* c, global const float* a, global const float* b, int n) {
  local float tile_a[16][16], tile_b[16][16];
  const int x = get_local_id(0), y = get_local_id(1), column = get_global_id(0), row = get_global_id(1);
  float sum = 0;
  for (int start = 0; start < n; start += 16) {
    tile_a[y][x] = a[row * n + start + x];
    tile_b[y][x] = b[(start + y) * n + column];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < 16; ++k) sum += tile_a[y][k] * tile_b[k][x];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  c[row * n + column] = sum;
}

kernel void reduction(global float* sums, global const float* in, local float* part, uint n) {
  const uint me = get_local_id(0);
  float sum = 0;
  for (uint i = get_global_id(0); i < n; i += get_global_size(0)) sum += in[i];
  part[me] = sum;
  for (uint span = get_local_size(0) / 2; span > 0; span >>= 1) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (me < span) part[me] += part[me + span];
  }
  if (me == 0) sums[get_group_id(0)] = part[0];
}

kernel void scan(global float* out, global const float* in, local float* part, int n) {
  const int me = get_local_id(0), base = get_group_id(0) * n;
  int offset = 1;
  part[2 * me] = in[base + 2 * me];
  part[2 * me + 1] = in[base + 2 * me + 1];
  for (int active = n >> 1; active > 0; active >>= 1, offset *= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (me < active) part[offset * (2 * me + 2) - 1] += part[offset * (2 * me + 1) - 1];
  }
  if (me == 0) part[n - 1] = 0;
  for (int active = 1; active < n; active *= 2) {
    offset >>= 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (me < active) {
      const int left = offset * (2 * me + 1) - 1, right = left + offset;
      const float before = part[left];
      part[left] = part[right];
      part[right] += before;
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  out[base + 2 * me] = part[2 * me];
  out[base + 2 * me + 1] = part[2 * me + 1];
}

kernel void fft(global float2* out, global const float2* in, int span) {
  const int i = get_global_id(0), k = i & (span - 1), j = ((i - k) << 1) + k;
  const float2 u = in[i], v = in[i + get_global_size(0)];
  float cosine;
  const float sine = sincos(-M_PI_F * k / span, &cosine);
  const float2 turned = (float2)(v.x * cosine - v.y * sine, v.x * sine + v.y * cosine);
  out[j] = u + turned;
  out[j + span] = u - turned;
}

kernel void sort(global uint* keys, uint distance, uint block) {
  const uint i = get_global_id(0), partner = i ^ distance;
  if (partner < i) return;
  const uint a = keys[i], b = keys[partner];
  const bool ascending = (i & block) == 0;
  keys[i] = ascending ? min(a, b) : max(a, b);
  keys[partner] = ascending ? max(a, b) : min(a, b);
}

kernel void histogram(global uint* counts, global const float* samples, int n) {
  local uint bins[256];
  for (int i = get_local_id(0); i < 256; i += get_local_size(0)) bins[i] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int i = get_global_id(0); i < n; i += get_global_size(0)) atomic_inc(&bins[(int)(samples[i] * 255.0f)]);
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int i = get_local_id(0); i < 256; i += get_local_size(0)) atomic_add(&counts[i], bins[i]);
}

kernel void gather(global float* out, global const float* in, global const int* from) {
  const size_t i = get_global_id(0);
  out[i] = in[from[i]];
}

kernel void sparse(global float* y, global const float* x, global const int* columns, global const float* values,
                   global const int* rows) {
  const int row = get_global_id(0);
  float sum = 0;
  for (int j = rows[row]; j < rows[row + 1]; ++j) sum += values[j] * x[columns[j]];
  y[row] = sum;
}

constant sampler_t edge = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
kernel void blur(write_only image2d_t out, read_only image2d_t in) {
  const int2 at = (int2)(get_global_id(0), get_global_id(1));
  float4 sum = 0;
  for (int y = -1; y <= 1; ++y)
    for (int x = -1; x <= 1; ++x) sum += read_imagef(in, edge, at + (int2)(x, y));
  write_imagef(out, at, sum / 9);
}

kernel void median(global float* out, global const float* in) {
  float window[9];
  for (int i = 0; i < 9; ++i) {
    const float value = in[get_global_id(0) + i];
    int j = i;
    for (; j > 0 && window[j - 1] > value; --j) window[j] = window[j - 1];
    window[j] = value;
  }
  out[get_global_id(0)] = window[4];
}

kernel void transpose(global float* out, global const float* in, int n) {
  local float tile[16][17];
  const int x = get_local_id(0), y = get_local_id(1);
  tile[y][x] = in[get_global_id(1) * n + get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  out[(get_group_id(0) * 16 + y) * n + get_group_id(1) * 16 + x] = tile[x][y];
}

kernel void search(global int* places, global const int* keys, global const int* table, int n) {
  const int key = keys[get_global_id(0)];
  int low = 0, high = n;
  while (low < high) {
    const int middle = (low + high) / 2;
    if (table[middle] < key) low = middle + 1;
    else high = middle;
  }
  places[get_global_id(0)] = low;
}

float pixel(global const float* image, int side, int x, int y) {
  return x < 0 || y < 0 || x >= side || y >= side ? 0 : image[y * side + x];
}
kernel void turn(global float* out, global const float* in, int side, float sine, float cosine) {
  const int column = get_global_id(0), row = get_global_id(1);
  const float u = column * cosine - row * sine, v = column * sine + row * cosine;
  const int x = floor(u), y = floor(v);
  out[row * side + column] = mix(mix(pixel(in, side, x, y), pixel(in, side, x + 1, y), u - x),
                                 mix(pixel(in, side, x, y + 1), pixel(in, side, x + 1, y + 1), u - x), v - y);
}

kernel void forces(global float4* out, global const float4* positions, global const int* neighbors, int count) {
  const int me = get_global_id(0), n = get_global_size(0);
  float4 force = 0;
  for (int i = 0; i < count; ++i) {
    const float4 away = positions[me] - positions[neighbors[i * n + me]];
    const float nearness = 1 / (dot(away, away) + 0.01f);
    force += away * nearness * nearness;
  }
  out[me] = force;
}
