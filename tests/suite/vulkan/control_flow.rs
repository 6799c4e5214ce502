//! Any control flow graph gives a valid shader that takes the same path.

use std::fmt::Write;

use super::{Shader, lavapipe};
use crate::support::{Assembly, HEADER, Launch};

const INVOCATIONS: usize = 32;
const VARIABLES: usize = 3;

/// Each block mixes two variables and lets the result choose a successor. When the fuel is spent it takes the first,
/// which is always a later block. A block without successors stores the variables and returns.
struct Graph {
    successors: Vec<Vec<usize>>,
    fuel: u32,
    /// The blocks that have a barrier, as bits.
    barriers: u64,
}

impl Graph {
    fn random(random: &mut fastrand::Rng) -> Graph {
        let (count, reach) = (random.usize(3..20), [3, 6, 20][random.usize(..3)]);
        let backwards = [0.0, 0.2, 0.5][random.usize(..3)];
        let successors = |block: usize| {
            if block + 1 == count || (block > 2 && random.u32(..12) == 0) {
                return Vec::new();
            }
            let edges = [1, 2, 2, 2, 2, 4][random.usize(..6)];
            let target = |edge| match edge > 0 && random.f64() < backwards {
                true => random.usize(block.saturating_sub(reach)..=block),
                // Without many such edges, most blocks would be unreachable.
                false if edge == 0 && random.u32(..3) > 0 => block + 1,
                false => random.usize(block + 1..count.min(block + 1 + reach)),
            };
            (0..edges).map(target).collect()
        };
        Graph { successors: (0..count).map(successors).collect(), fuel: 40, barriers: 0 }
    }

    fn variables_of(block: usize) -> (usize, usize) {
        (block % VARIABLES, block / VARIABLES % VARIABLES)
    }

    fn interpret(&self, seed: u32) -> [u32; VARIABLES] {
        let (mut variables, mut block, mut steps) = ([seed; VARIABLES], 0, 0);
        loop {
            let (written, read) = Graph::variables_of(block);
            let mixed =
                (variables[written].wrapping_mul(0x9e37_79b1) ^ variables[read] >> 7).wrapping_add(block as u32);
            (variables[written], steps) = (mixed, steps + 1);
            match &self.successors[block][..] {
                [] => return variables,
                all => block = all[if steps < self.fuel { (mixed >> 16) as usize % all.len() } else { 0 }],
            }
        }
    }

    /// The variables are allocas, so promotion turns them into values and block arguments of every shape.
    fn write(&self, text: &mut String, name: &str) -> std::fmt::Result {
        writeln!(text, "define spir_kernel void @{name}(ptr addrspace(1) %data) {{ entry: %steps = alloca i32")?;
        (0..VARIABLES).try_for_each(|index| writeln!(text, "%v{index} = alloca i32"))?;
        writeln!(text, "%id = call spir_func i64 @_Z13get_global_idj(i32 0) store i32 0, ptr %steps")?;
        writeln!(text, "%row = getelementptr [{VARIABLES} x i32], ptr addrspace(1) %data, i64 %id")?;
        writeln!(text, "%seed = load i32, ptr addrspace(1) %row")?;
        (0..VARIABLES).try_for_each(|index| writeln!(text, "store i32 %seed, ptr %v{index}"))?;
        writeln!(text, "br label %b0")?;
        for (b, successors) in self.successors.iter().enumerate() {
            let ((written, read), fuel) = (Graph::variables_of(b), self.fuel);
            writeln!(
                text,
                "b{b}: %w{b} = load i32, ptr %v{written}  %r{b} = load i32, ptr %v{read}
                %p{b} = mul i32 %w{b}, -1640531535  %s{b} = lshr i32 %r{b}, 7  %x{b} = xor i32 %p{b}, %s{b}
                %m{b} = add i32 %x{b}, {b}  store i32 %m{b}, ptr %v{written}
                %t{b} = load i32, ptr %steps  %u{b} = add i32 %t{b}, 1  store i32 %u{b}, ptr %steps
                %f{b} = icmp ult i32 %u{b}, {fuel}  %h{b} = lshr i32 %m{b}, 16  %k{b} = urem i32 %h{b}, {}
                %c{b} = select i1 %f{b}, i32 %k{b}, i32 0",
                successors.len().max(1)
            )?;
            if self.barriers.checked_shr(b as u32).is_some_and(|bits| bits & 1 != 0) {
                writeln!(text, "call spir_func void @_Z7barrierj(i32 1)")?;
            }
            match &successors[..] {
                [] => {
                    for v in 0..VARIABLES {
                        writeln!(text, "%o{b}.{v} = getelementptr i32, ptr addrspace(1) %row, i32 {v}")?;
                        writeln!(
                            text,
                            "%e{b}.{v} = load i32, ptr %v{v}  store i32 %e{b}.{v}, ptr addrspace(1) %o{b}.{v}"
                        )?;
                    }
                    writeln!(text, "ret void")?;
                }
                [only] => writeln!(text, "br label %b{only}")?,
                [first, second] => {
                    writeln!(text, "%z{b} = icmp eq i32 %c{b}, 0  br i1 %z{b}, label %b{first}, label %b{second}")?
                }
                [default, cases @ ..] => {
                    let cases: Vec<_> =
                        (1..).zip(cases).map(|(case, to)| format!("i32 {case}, label %b{to}")).collect();
                    writeln!(text, "switch i32 %c{b}, label %b{default} [{}]", cases.join(" "))?;
                }
            }
        }
        writeln!(text, "}}")
    }
}

fn compile(graphs: &[Graph]) -> Shader {
    let mut text =
        format!("{HEADER}declare spir_func i64 @_Z13get_global_idj(i32)\ndeclare spir_func void @_Z7barrierj(i32)\n");
    graphs.iter().enumerate().for_each(|(index, graph)| graph.write(&mut text, &format!("k{index}")).unwrap());
    Shader::new(&lavapipe(), text)
}

/// The invocations of a sub-group take different paths, so this also tries how they part and meet. With barriers
/// they must not, so each is then a work-group of its own.
fn check(graphs: &[Graph]) {
    let seeds: Vec<[u32; VARIABLES]> = (0..INVOCATIONS as u32).map(|index| [index * 7919 + 1; VARIABLES]).collect();
    let launch = |index: usize| {
        let group = if graphs[index].barriers == 0 { INVOCATIONS } else { 1 };
        Launch::new(&format!("k{index}")).global_size(&[INVOCATIONS]).local_size(&[group]).buffer(&seeds)
    };
    let results = compile(graphs).dispatch(&(0..graphs.len()).map(launch).collect::<Vec<_>>());
    for (graph, result) in graphs.iter().zip(results) {
        let expected: Vec<_> = seeds.iter().map(|seed| graph.interpret(seed[0])).collect();
        assert_eq!(result.get::<[u32; VARIABLES]>(0), expected, "{:?}", graph.successors);
    }
}

#[test]
fn random_graphs_take_the_same_paths() {
    let mut random = fastrand::Rng::with_seed(7);
    check(&(0..60).map(|_| Graph::random(&mut random)).collect::<Vec<_>>());
}

#[test]
fn random_graphs_with_barriers_take_the_same_paths() {
    let mut random = fastrand::Rng::with_seed(8);
    let graph = |_| Graph { barriers: random.u64(..) & random.u64(..), ..Graph::random(&mut random) };
    check(&(0..25).map(graph).collect::<Vec<_>>());
}

#[test]
fn an_irreducible_loop_takes_the_same_paths() {
    check(&[Graph { successors: vec![vec![1, 2], vec![2], vec![3, 1, 1, 1], vec![]], fuel: 100, barriers: 0 }]);
}

#[test]
fn an_irreducible_loop_inside_another_takes_the_same_paths() {
    let successors = vec![vec![1], vec![2, 3], vec![3], vec![4, 2], vec![5, 1], vec![]];
    check(&[Graph { successors, fuel: 100, barriers: 0 }]);
}

/// Each block may go to the last, so every one is nested in the one before.
fn early_exits(count: usize) -> Graph {
    let successors = |block| if block < count { [vec![block + 1; 15], vec![count]].concat() } else { Vec::new() };
    Graph { successors: (0..=count).map(successors).collect(), fuel: u32::MAX, barriers: 0 }
}

/// Each block may go back one, so every loop is nested in the one before.
fn ladder(count: usize) -> Graph {
    let successors =
        |block: usize| if block < count { vec![block + 1, block + 1, block.saturating_sub(1)] } else { Vec::new() };
    Graph { successors: (0..=count).map(successors).collect(), fuel: 200, barriers: 0 }
}

#[test]
fn nests_too_deep_for_drivers_take_the_same_paths() {
    check(&[early_exits(52), ladder(28)]);
}

#[test]
fn size_grows_linearly() {
    for shape in [early_exits, ladder] {
        let [small, large] = [100, 300].map(|count| compile(&[shape(count)]).output.bytes().len());
        assert!(large < 4 * small, "{small} and {large} bytes");
    }
}

#[test]
fn structured_input_needs_no_variables_or_guards() {
    let successors = vec![vec![1], vec![2, 3], vec![4], vec![4], vec![5, 1], vec![]];
    let assembly = Assembly::of(&compile(&[Graph { successors, fuel: 9, barriers: 0 }]).output);
    assert_eq!([assembly.count("OpLoopMerge"), assembly.count("OpSelectionMerge")], [1, 1]);
    assert!(!assembly.body_opcodes().contains(&"OpVariable"));
}

/// Two loops of the source share a header, and invocations go round the inner one different numbers of times. The
/// second entry makes the loop irreducible too.
#[test]
fn barriers_stay_convergent() {
    let kernel = |name, start| {
        format!(
            "define spir_kernel void @{name}(ptr addrspace(1) %out) {{
            entry:
              %long = call spir_func i64 @_Z12get_local_idj(i32 0)
              %id = trunc i64 %long to i32
              %is_odd = trunc i32 %id to i1
              br i1 %is_odd, label %head, label %{start}
            side:
              br label %meet
            near:
              br label %head
            head:
              %round = phi i32 [0, %entry], [0, %near], [%round, %head], [%next_round, %meet]
              %value = phi i32 [%id, %entry], [%id, %near], [%value, %head], [%other, %meet]
              %spin = phi i32 [0, %entry], [0, %near], [%next_spin, %head], [0, %meet]
              %next_spin = add i32 %spin, 1
              %spins = icmp ult i32 %spin, %id
              br i1 %spins, label %head, label %meet
            meet:
              %this_round = phi i32 [%round, %head], [0, %side]
              %this_value = phi i32 [%value, %head], [%id, %side]
              %mine = getelementptr i32, ptr addrspace(3) @shared, i32 %id
              store i32 %this_value, ptr addrspace(3) %mine
              call spir_func void @_Z7barrierj(i32 1)
              %after = add i32 %id, 1
              %wrapped = and i32 %after, 31
              %theirs = getelementptr i32, ptr addrspace(3) @shared, i32 %wrapped
              %other = load i32, ptr addrspace(3) %theirs
              call spir_func void @_Z7barrierj(i32 1)
              %next_round = add i32 %this_round, 1
              %again = icmp ult i32 %next_round, 3
              br i1 %again, label %head, label %done
            done:
              %place = getelementptr i32, ptr addrspace(1) %out, i32 %id
              store i32 %other, ptr addrspace(1) %place
              ret void
            }}\n"
        )
    };
    let declarations = "@shared = internal addrspace(3) global [32 x i32] undef
        declare spir_func i64 @_Z12get_local_idj(i32)
        declare spir_func void @_Z7barrierj(i32) convergent\n";
    let text = [HEADER, declarations, &kernel("shared_header", "near"), &kernel("irreducible", "side")].concat();
    let launch = |name| Launch::new(name).global_size(&[32]).local_size(&[32]).buffer(&[0_u32; 32]);
    for result in Shader::new(&lavapipe(), text).dispatch(&["shared_header", "irreducible"].map(launch)) {
        assert_eq!(result.get::<u32>(0), (0..32).map(|id| (id + 3) % 32).collect::<Vec<_>>());
    }
}
