constant char *constant NAMES[3] = {"zero", "", "two and a bit"};

// It stays a call, and so gets the buffer's address from its kernel.
__attribute__((noinline)) void report(int n) { printf("report %5d|%-5d|%+05d\n", n, n, n); }

kernel void formats(int n, float x) {
  printf("plain text, and 100%%\n");
  printf("%d %u %x %#o %c %hhd %hu\n", -n, -n, n * 255, n, 'a' + n, n * 100, -n);
  printf("%ld %lx\n", -((long)n << 40), (ulong)n << 60);
  printf("%f %.2e %g %8.3f %G\n", x, x * 1000, x / 4, 0.125, (double)x * 1e20);
  printf("%.1v4hlf %v3hld\n", (float4)(x, 1, 2, 3), (int3)(n, -1, 7));
  printf("%s|%6s|%.2s\n", "constant", "right", "cut");
  report(n);
  if (n > 5) printf("large %d\n", n); else printf("small %x\n", n);
}

// Intel's runtime misprints these vectors.
kernel void vectors(int n) {
  printf("%v8hhx %v2lu", (uchar8)(n, 1, 2, 3, 4, 5, 6, 255), (ulong2)(n, 1ul << 40));
}

kernel void chosen_strings(int n) {
  for (int i = 0; i < 3; i++) printf("[%s] %d [%s]\n", NAMES[(n + i) % 3], i, i == n ? "\xc3\xa9" : "other");
}

kernel void flood(global int *outcomes) { outcomes[get_global_id(0)] = printf("%3d.", (int)get_global_id(0)); }

kernel void silent(global int *out) { *out = 1; }
