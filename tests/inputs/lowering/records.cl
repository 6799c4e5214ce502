typedef struct {
    char tag;
    int steps;
    constant int *weight;
} Record;

constant int weights[4] = {3, 1, 4, 1};
global int hundred = 100;

static Record describe(int n, int id) {
    Record record = {'c', 0, &weights[id % 4]};
    for (; n != 1; record.steps++)
        n = n % 2 ? 3 * n + 1 : n / 2;
    return record;
}

static void add(int *sum, int term) { *sum += term; }

kernel void k(global int *out) {
    local int mirror[8];
    int id = get_local_id(0);
    mirror[7 - id] = id + 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    Record record = describe(mirror[id], id);
    int sum = record.steps * *record.weight;
    add(&sum, hundred * id);
    add(&out[id], sum);
}
