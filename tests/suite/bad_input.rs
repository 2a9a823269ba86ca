//! Invalid input produces a one-line error that names the cause, and creates no files.

use crate::program::Program;

#[test]
fn each_invalid_input_produces_one_line_with_its_cause() {
    let program = Program::without_gpu();
    program.write("file", "");
    program.write("damaged/results.json", "{\"format\": 1, \"rows\": [");
    program.write("newer/results.json", "{\"format\": 3}");
    program.write("project/README.md", "mine");
    let (long_formula, nested_formula) = ("x+".repeat(600) + "x", "(".repeat(50) + "x" + &")".repeat(50));
    let large_formula = (0..30).fold("x".to_string(), |inner, _| format!("gelu_tanh({inner})"));
    let cases = [
        ("compare --ops epx", "did you mean exp?"),
        ("compare --paths percise", "did you mean precise?"),
        ("compare --paths precise+fzt", "did you mean ftz?"),
        ("compare --paths host+ftz", "takes no switches"),
        ("compare --dtype f33", "did you mean f32?"),
        ("compare --ops absi --dtype f32", "its dtypes are i32"),
        ("compare --ops exp --dtype f16 --out-dtype f32", "narrower"),
        ("compare --range 4..-4", "reversed; write -4..4"),
        ("compare --range 1..", "empty"),
        ("compare --range 1e39..1e40", "empty in f32"),
        ("export exp --paths fast --out k.txt", ".json"),
        ("generate exp --max-ulp 1 --dtype f64", "not f64"),
        ("generate --define f=tan(x) f --max-ulp 1", "finite --range"),
        ("compare --range nan..1", "empty"),
        ("compare --ops exp --range 0..1,0..1", "takes 1 argument"),
        ("compare --range 1..two", "not a number"),
        ("compare --ops powi --range 0..1,0.5..2", "not an i32"),
        ("compare --ops div --inputs all", "at most 2^36"),
        ("compare --inputs uniform --range 0..inf", "finite range"),
        ("compare --inputs unifrom", "did you mean uniform?"),
        ("compare --inputs absent.npy", "absent.npy"),
        ("compare --samples 0", "from 1"),
        ("compare --samples -3", "write an integer"),
        ("compare --shard 0/4", "from 1 to N"),
        ("compare --out file/run", "cannot write to"),
        ("compare --out damaged", "--overwrite"),
        ("compare --out project --overwrite", "README.md"),
        ("compare --device 0", "NVIDIA driver"),
        ("compare --nvrtc nowhere", "no libnvrtc"),
        ("compare --kernel k=cuda:x", "one op"),
        ("compare --ops exp --kernel fast=cuda:x", "built-in"),
        ("compare --ops exp --kernel k=absent.cu", "cannot read"),
        ("compare --ops exp --kernel 'k=expf(x)'", "cuda:EXPR"),
        ("compare --define all=x", "selects every op"),
        ("compare --define a=2", "must use x"),
        ("compare --define 'a=exp(x'", "expected `)`"),
        ("compare --define 'a=pow(x)'", "takes 2"),
        ("compare --define a/b=x", "must be a letter"),
        (&format!("compare --define a={long_formula}"), "at most 1000"),
        (&format!("compare --define 'a={nested_formula}'"), "at most 40 deep"),
        (&format!("compare --define 'a={large_formula}'"), "at most 200 steps"),
        ("eval div 1", "takes 2 number"),
        ("eval exp 1e999999 --dtype f16", "not a number"),
        ("eval trig 1", "is a group"),
        ("show exp --nvrtc absent", "no libnvrtc"),
        ("report damaged", "is damaged"),
        ("report newer", "upgrade ulpscope"),
        ("report absent", "does not exist"),
        ("check damaged --against cdua", "did you mean cuda?"),
        ("diff --ops exp --paths host", "exactly two"),
    ];
    for (line, expected_message) in cases {
        let outcome = program.run(line);
        assert!(
            outcome.status == 2 && outcome.stderr.contains(expected_message) && outcome.stderr.lines().count() == 1,
            "{line}: {}",
            outcome.stderr
        );
    }
    assert!(!program.path("reports").exists());
    assert_eq!(program.read("project/README.md"), "mine");
}
