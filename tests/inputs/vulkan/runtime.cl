typedef struct { char tag; long wide; float3 point; } Record;

constant int PRIMES[4] = {2, 3, 5, 7};
global char flag = 3;
global int counter = 7, history[1000];
global Record records[2] = {{1, -2, (float3)(1, 2, 3)}, {4, 1l << 40, (float3)(4, 5, 6)}};
global int *global cursor = &history[2];
constant int *global prime = &PRIMES[1];

__attribute__((noinline)) int next(void) { return *cursor++ = counter++; }

// Each launch sees what the one before left.
kernel void advance(global long *out) {
  out[0] = next() + flag++;
  out[1] = *prime++;
  out[2] = records[counter & 1].wide++ + (long)records[counter & 1].point.z + records[counter & 1].tag;
}

kernel void count(global long *out) { atomic_inc(&counter); }

kernel void inspect(global long *out) {
  out[0] = counter;
  out[1] = (cursor - history) * 100 + history[2] + history[3] + history[999];
  out[2] = prime - PRIMES;
}

// Each group doubles 21 elements, and scatters 5 vectors and 7 bytes.
kernel void copies(global int *in, global int *out, global short3 *vectors, global uchar *bytes, int stride) {
  local int tile[21];
  local short3 triples[5];
  local uchar few[7];
  size_t group = get_group_id(0), own = get_local_id(0) + 4 * get_local_id(1);
  prefetch(in, 64);
  event_t events[2];
  events[0] = async_work_group_strided_copy(tile, in + group, 21, stride, 0);
  events[1] = async_work_group_copy(triples, (global short3 *)in + group, 5, 0);
  for (int i = 0; i < 7; i++) events[1] = async_work_group_copy(few + i, (global uchar *)(in + i), 1, events[1]);
  wait_group_events(2, events);
  for (size_t i = own; i < 21; i += 8) tile[i] *= 2;
  barrier(CLK_LOCAL_MEM_FENCE);
  event_t event = async_work_group_copy(out + 22 * group, tile, 21, 0);
  if (stride > 1) event = async_work_group_strided_copy(bytes + group, few, 7, 2, event);
  event = async_work_group_strided_copy(vectors + group, triples, 5, 2, event);
  wait_group_events(1, &event);
  if (own == 0) out[22 * group + 21] = out[22 * group + 7];
}

int (^const twice)(int) = ^(int x) { return 2 * x; };

kernel void blocks(global int *data) {
  int captured = data[0];
  int (^add)(int) = ^(int x) { return x + captured + data[1]; };
  data[2] = add(twice(captured));
}

__attribute__((noinline)) size_t row(void) { return get_global_id(1); }

kernel void offsets(global uint4 *out) {
  out[get_global_linear_id()] = (uint4)(get_global_id(0), row(), get_global_offset(0), get_global_offset(1));
}
