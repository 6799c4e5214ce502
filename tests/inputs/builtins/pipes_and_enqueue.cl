kernel void pipes(read_only pipe int in, write_only pipe float2 out, global int *buffer) {
    int packet;
    float2 pair = get_pipe_num_packets(in) + get_pipe_max_packets(out);
    buffer[0] = read_pipe(in, &packet) + write_pipe(out, &pair);
    reserve_id_t reading = reserve_read_pipe(in, 2), writing = work_group_reserve_write_pipe(out, 4);
    if (is_valid_reserve_id(reading)) {
        buffer[1] = read_pipe(in, reading, 1, &packet) + write_pipe(out, writing, 0, &pair);
        commit_read_pipe(in, reading);
    }
    work_group_commit_write_pipe(out, writing);
    printf("%d %s %v2f\n", packet, "packets", pair);
}

kernel void parent(global int *buffer, int value) {
    queue_t queue = get_default_queue();
    size_t global_size[] = {4, 4}, local_size[] = {2, 2};
    clk_event_t start = create_user_event(), done, marker;
    void (^child)(void) = ^{ buffer[get_global_id(0)] = value; };
    enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(1, 8, 2), child);
    enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_2D(global_size, local_size), 1, &start, &done, ^{});
    enqueue_kernel(queue, 0, ndrange_1D(8), ^(local void *first, local void *second) { buffer[0] = 1; }, 16, value);
    enqueue_marker(queue, 1, &done, &marker);
    set_user_event_status(start, CL_COMPLETE);
    capture_event_profiling_info(done, CLK_PROFILING_COMMAND_EXEC_TIME, buffer);
    buffer[1] = get_kernel_work_group_size(child) + get_kernel_preferred_work_group_size_multiple(child);
    if (is_valid_event(marker)) release_event(marker);
}
