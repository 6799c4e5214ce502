// Builtins of every shape of signature, each in the overload that lifting chooses: signed, unless the sign matters.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION cl_khr_subgroups : enable
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
#define KEEP(x) { volatile __typeof__(x) kept = (x); }

void maths(float x, float4 v, double2 d, half h, int4 n, uint4 u, float4 *rest, int4 *exponent) {
    KEEP(sin(x)) KEEP(fma(v, v, v)) KEEP(mad(d, d, d)) KEEP(fmax(h, h)) KEEP(ldexp(v, n)) KEEP(nan(u))
    KEEP(fract(v, rest)) KEEP(remquo(v, v, exponent)) KEEP(dot(v, v)) KEEP(clamp(v, v, v)) KEEP(length(d))
    KEEP(isnan(x)) KEEP(isinf(v)) KEEP(signbit(d)) KEEP(select(v, v, n)) KEEP(shuffle2(v, v, u))
    KEEP(convert_int4_sat(v)) KEEP(convert_float4_rtz(u)) KEEP(convert_float2_rtp(d))
}

void integers(char4 c, uchar4 b, uint u, long l) {
    KEEP(max(u, u)) KEEP(min(l, l)) KEEP(abs(c)) KEEP(upsample(c, b)) KEEP(upsample(b, b)) KEEP(clz(l))
    KEEP(rotate(c, c)) KEEP(mad_sat(u, u, u)) KEEP(any(c)) KEEP(sub_group_shuffle_xor(l, u))
}

void memory(global float *g, local float *l, constant int *c, half *h, float4 v, size_t i, int *p) {
    KEEP(vload3(i, c)) KEEP(vload_half(i, h)) KEEP(vloada_half4(i, h)) KEEP(to_global(p))
    vstore4(v, i, (float *)g);
    vstore_half4_rtz(v, i, h);
    prefetch(g, i);
    event_t events[2] = {async_work_group_copy(l, g, i, 0), async_work_group_strided_copy(g, l, i, i, 0)};
    wait_group_events(2, events);
    barrier(CLK_LOCAL_MEM_FENCE);
    work_group_barrier(CLK_GLOBAL_MEM_FENCE, memory_scope_device);
    atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_acquire, memory_scope_device);
    printf("%d %v4hlf\n", *p, v);
}

void atomics(global int *g, local uint *l, global long *w, atomic_int *a, atomic_uint *u, atomic_flag *f, int *e) {
    KEEP(atomic_add(g, 1)) KEEP(atomic_max(l, 1u)) KEEP(atomic_cmpxchg(g, 1, 2)) KEEP(atom_inc(w))
    KEEP(atomic_load_explicit(a, memory_order_acquire, memory_scope_device))
    KEEP(atomic_fetch_min_explicit(u, 1u, memory_order_relaxed, memory_scope_work_group))
    KEEP(atomic_flag_test_and_set_explicit(f, memory_order_seq_cst, memory_scope_device))
    KEEP(atomic_compare_exchange_strong_explicit(a, e, 1, memory_order_acq_rel, memory_order_relaxed, memory_scope_device))
    atomic_store_explicit(a, 1, memory_order_release, memory_scope_device);
}

void groups(float x, uint u, size_t i, uint4 mask) {
    KEEP(get_global_id(u)) KEEP(get_local_size(1)) KEEP(get_work_dim()) KEEP(get_sub_group_eq_mask())
    KEEP(work_group_all(u)) KEEP(work_group_broadcast(x, i, i)) KEEP(sub_group_broadcast(x, u))
    KEEP(work_group_scan_inclusive_max(u)) KEEP(sub_group_reduce_add(x)) KEEP(sub_group_ballot(u))
    KEEP(sub_group_ballot_bit_extract(mask, u)) KEEP(sub_group_clustered_reduce_min(x, 4))
}

void images(read_only image2d_t a, write_only image2d_t b, read_only image2d_array_depth_t d, read_write image3d_t c,
            read_only image1d_buffer_t e, sampler_t s, float2 f, int2 n, int4 m) {
    const sampler_t linear = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_LINEAR;
    KEEP(read_imagef(a, linear, f)) KEEP(read_imageui(a, s, n)) KEEP(read_imagei(c, m)) KEEP(read_imagef(d, s, m))
    KEEP(get_image_width(a) + get_image_height(a)) KEEP(get_image_width(e)) KEEP(get_image_channel_order(a))
    write_imageui(b, n, as_uint4(m));
    write_imagef(c, m, as_float4(m));
}

void queues(read_only pipe int in, write_only pipe int out, int *p, queue_t q, clk_event_t *e, global void *info) {
    KEEP(read_pipe(in, p)) KEEP(get_pipe_num_packets(out)) KEEP(is_valid_reserve_id(reserve_write_pipe(out, 2)))
    KEEP(enqueue_marker(q, 1, e, e)) KEEP(is_valid_event(*e))
    capture_event_profiling_info(*e, CLK_PROFILING_COMMAND_EXEC_TIME, info);
}
