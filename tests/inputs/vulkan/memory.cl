// Each work-item reads words of `in`, and writes up to eight of `out`.
#define START uint id = get_global_id(0), n = in[id]; out += 8 * id;

typedef struct { uchar tag; short half_word; float number; ulong wide; } Record;

constant Record RECORDS[3] = {{1, -2, 0.5f, 1ul << 40}, {3, -4, 1.5f, 7}, {5, 6, 2.5f, ~0ul}};
constant uint SQUARES[4] = {0, 1, 4, 9}, CUBES[4] = {0, 1, 8, 27};
constant uint *constant POWERS[2] = {SQUARES + 1, CUBES};

kernel void puns(global uint *in, global uint *out) {
  START
  union { uint words[4]; uchar bytes[16]; ushort halves[8]; ulong longs[2]; float4 floats; } all;
  for (int i = 0; i < 4; i++) all.words[i] = in[id + i];
  all.bytes[n & 15] = 0x5a;
  all.halves[n >> 4 & 7] += 3;
  all.longs[n >> 7 & 1] ^= 0x123456789ul;
  vstore4(as_uint4(all.floats), 0, out);
  Record copy = RECORDS[n % 3];
  out[4] = copy.tag + copy.half_word;
  out[5] = RECORDS[n % 3].number * 4;
  out[6] = RECORDS[n % 3].wide >> 20;
  out[7] = ((constant uchar *)RECORDS)[n % 3 * sizeof(Record) + 3];
}

static uint total(private uint *from, private uint *to) {
  uint sum = 0;
  while (from != to) sum = sum * 3 + *from++;
  return sum;
}

kernel void choices(constant uint *in, global uint *out) {
  START
  uint evens[4], odds[6];
  for (int i = 0; i < 4; i++) evens[i] = 2 * i + n;
  for (int i = 0; i < 6; i++) odds[i] = 2 * i + 1;
  private uint *chosen = n & 1 ? evens : odds + 2, *maybe = n & 2 ? chosen : 0;
  chosen[n >> 2 & 3] = 100;
  out[0] = total(evens, evens + 4);
  out[1] = total(odds, odds + n % 7);
  out[2] = maybe ? maybe[1] : 5;
  out[3] = POWERS[n >> 4 & 1][n % 3];
  out[4] = (n & 32 ? in : CUBES)[n >> 6 & 3];
}

__attribute__((noinline)) static void add(uint *anywhere, uint amount) { *anywhere += amount; }

kernel void generics(global uint *in, global uint *out) {
  START
  local uint shared[16];
  uint own[2] = {1, 2};
  shared[id % 16] = 10;
  uint *places[3] = {&own[n >> 8 & 1], &shared[id % 16], &out[0]}, *place = places[n % 3];
  add(place, n);
#ifdef REFERENCE  // Intel's runtime cannot link generic atomics, and finds a pointer to be in every address space.
  add(places[(n >> 9) % 3], 5);
  out[4] = 1 << n % 3;
#else
  atomic_fetch_add((atomic_uint *)places[(n >> 9) % 3], 5);
  out[4] = (to_private(place) != 0) + 2 * (to_local(place) != 0) + 4 * (to_global(place) != 0);
#endif
  out[1] = own[0];
  out[2] = own[1];
  out[3] = shared[id % 16];
}

// Neighbours write the bytes of one word.
kernel void bytes(global uint *in, global uint *out) {
  local uint words[4];
  uint id = get_global_id(0);
  ((local uchar *)words)[id % 16] = ((global uchar *)in)[id * 3];
  barrier(CLK_LOCAL_MEM_FENCE);
  ((global uchar *)out)[id] = words[id % 4] % 251;
  ((global short *)out)[17 + id] = ((global short *)in)[id + 1] / 3;
  ((global ulong *)out)[16 + id] = ((global ulong *)in)[id] * 5;
  vstore3(vload3(id, (global uchar *)in) + (uchar3)1, id, (global uchar *)(out + 100) + 1);
}

typedef struct Node { private struct Node *next; global uint *value; } Node;

kernel void linked(global uint *in, global uint *out) {
  START
  Node nodes[4];
  for (int i = 0; i < 4; i++) nodes[i] = (Node){i + 1 + (n >> i & 1) < 4 ? &nodes[i + 1 + (n >> i & 1)] : 0, in + id + i};
  for (private Node *node = nodes; node; node = node->next) *out++ = *node->value;
}

kernel void ping_pong(global uint *in, global uint *out, local uint *from, local uint *to) {
  START
  from[id % 16] = n;
  for (uint round = 0; round < 3 + in[0] % 2; round++) {
    barrier(CLK_LOCAL_MEM_FENCE);
    to[id % 16] = from[id % 16] + 2 * from[(id + 1) % 16];
    local uint *spare = from;
    from = to;
    to = spare;
  }
  out[0] = from[id % 16];
}

static int least_before(int number) { return work_group_scan_exclusive_min(number); }

kernel void collectives(global uint *in, global uint *out) {
  START
  out[0] = work_group_reduce_add(n);
  out[1] = work_group_scan_inclusive_max(n);
  out[2] = least_before(n);
  out[3] = work_group_scan_exclusive_add((ulong)n) >> 8;
  out[4] = work_group_scan_inclusive_add((float)(n & 255));
  out[5] = work_group_broadcast(n, 5);
  out[6] = work_group_all(n > 1u << 27) + 2 * work_group_any(n < 1u << 28);
}

// No invocation loads from the buffer, and all have the same address.
kernel void same_generic_for_all(global uint *in, global uint *out) {
  uint own[4] = {1, 2, 3, 4};
  own[in[1] & 3] = 9;
  uint *chosen = in[0] == in[1] ? (uint *)in : (uint *)own;
  out[get_global_id(0)] = *chosen;
}

kernel void same_atomic_for_all(global uint *in, global uint *out) {
  local uint shared[16];
  shared[get_local_id(0)] = 9;
  barrier(CLK_LOCAL_MEM_FENCE);
  uint *chosen = in[0] == in[1] ? (uint *)in : (uint *)shared;
#ifdef REFERENCE
  out[get_global_id(0)] = *chosen;
#else
  out[get_global_id(0)] = atomic_load((atomic_uint *)chosen);
#endif
}
