//! The page of `--report`, used in a browser.

#![cfg(feature = "llvm")]

use std::process::Command;

use serde_json::{Value as Json, json};

use crate::cli::{Folder, assert_contains};
use crate::support::{clang, output_of};

/// What each test's script can call. `press` clicks the first element that has some text, and `texts` reads them all.
const CONTROLS: &str = r#"
    const all = (selector) => [...document.querySelectorAll(selector)].filter((each) => each.checkVisibility());
    const texts = (selector) => all(selector).map((each) => each.textContent.trim());
    const press = (selector, text) => all(selector).find((each) => each.textContent.includes(text)).click();
"#;

/// Opens `page.html` in Chromium, and gives what the function body `script` returns there.
#[track_caller]
fn browse(folder: &Folder, script: &str) -> Json {
    let test = format!(
        "<script>{{ {CONTROLS}
         let answer;
         try {{ answer = (() => {{ {script} }})(); }} catch (error) {{ answer = error.stack; }}
         document.documentElement.replaceChildren('ANSWER' + [...new TextEncoder().encode(JSON.stringify(answer))] + 'ANSWER');
         }}</script>"
    );
    folder.write("tested.html", [folder.read("page.html"), test.into()].concat());
    let mut browser = Command::new("chromium");
    browser.args(["--headless", "--no-sandbox", "--disable-gpu", "--no-first-run", "--disable-background-networking"]);
    browser.args(["--host-resolver-rules=MAP * ~NOTFOUND", "--window-size=1400,900", "--dump-dom"]);
    browser.arg(format!("--user-data-dir={}", folder.path("browser").display()));
    let page = String::from_utf8(output_of(browser.arg(folder.path("tested.html")))).unwrap();
    let bytes: Vec<u8> = page.split("ANSWER").nth(1).unwrap().split(',').map(|byte| byte.parse().unwrap()).collect();
    serde_json::from_slice(&bytes).unwrap()
}

#[test]
fn the_page_links_marks_draws_and_explains() {
    let folder = Folder::new();
    let options = "scale.ll --rules nine.rules --cost spv.IMul=100";
    folder.exits(0, &format!("compile {options} --report page.html -o reported.spv"));
    assert_eq!(folder.read("reported.spv"), folder.bytes(&format!("compile {options} -o -")));
    let script = r##"
        const seen = {passes: texts("#stages button > :first-child"), times: texts(".time")};
        press("#stages button", "rewrite");
        seen.removed = texts("#ir .removed .operation");
        seen.added = texts("#ir .added .operation");
        press("#ir .row", "spv.Store");
        seen.source = texts("#source .linked");
        press("#source .row", "mul i32");
        seen.linked = texts("#ir .linked .operation");
        press("#tabs button", "Rewrites");
        seen.rewrite = texts("#rewrite td").join(" | ");
        seen.nodes = all("svg g").map((node) => [node.firstChild.textContent.split("\n")[0], !!node.querySelector(".chosen")]);
        seen.edges = all("svg .edge").length;
        press("#tabs button", "Capabilities");
        seen.requirements = texts("#requirements tr").join("\n");
        press("#tabs button", "SPIR-V");
        seen.assembly = texts("#assembly .row").join("\n");
        return seen;
    "##;
    let seen = browse(&folder, script);
    let passes: Vec<&str> =
        ["import"].into_iter().chain(folder.text("passes").leak().lines()).chain(["emit"]).collect();
    assert_eq!(seen["passes"], json!(passes), "{seen}");
    assert!(seen["times"].as_array().unwrap().iter().all(|time| time.as_str().unwrap().ends_with(" ms")));
    // The store's operand has another number afterwards, which is no change.
    assert_eq!(
        (&seen["removed"], &seen["added"]),
        (&json!(["spv.IMul"]), &json!(["spv.ShiftLeftLogical", "spv.IAdd"]))
    );
    assert_eq!(seen["source"], json!(["store i32 %new, ptr addrspace(1) %at"]));
    assert_eq!(seen["linked"], json!(["spv.IMul", "spv.ShiftLeftLogical", "spv.IAdd"]));
    for wanted in ["scale.ll:10", "cost 100", "times-nine"] {
        assert_contains(seen["rewrite"].as_str().unwrap(), wanted);
    }
    let nodes = seen["nodes"].as_array().unwrap();
    assert!(nodes.contains(&json!(["spv.IMul", false])) && nodes.contains(&json!(["spv.IAdd", true])), "{nodes:?}");
    assert!(seen["edges"].as_u64().unwrap() >= 6);
    assert_contains(seen["requirements"].as_str().unwrap(), "capability Int64needed by");
    assert_contains(seen["assembly"].as_str().unwrap(), "OpShiftLeftLogical");
}

#[test]
fn names_from_the_input_stay_text() {
    let (folder, name) = (Folder::new(), "</script><!--<img src=x onerror=document.title=1>&amp;/* data */");
    let source = String::from_utf8(folder.read("scale.ll")).unwrap().replace("@scale", &format!("@\"{name}\""));
    folder.write("<b>.ll", source);
    folder.exits(0, "compile <b>.ll --rules nine.rules --cost spv.IMul=100 --report page.html -o out.spv");
    let script = r##"
        const names = [texts("#title"), texts("#function")[0], texts("#source .row")[5]];
        for (const tab of all("#tabs button")) tab.click();
        press("#tabs button", "Rewrites");
        return [...names, texts("#rewrite pre")[0], document.querySelectorAll("img, h1 b").length];
    "##;
    let line = format!("define spir_kernel void @\"{name}\"(ptr addrspace(1) %data) {{");
    assert_eq!(
        browse(&folder, script),
        json!([["<b>.ll"], format!("declarations@{name}"), line, format!("@{name}"), 0])
    );
}

/// The page's data.
fn data(folder: &Folder) -> Json {
    let page = String::from_utf8(folder.read("page.html")).unwrap();
    serde_json::from_str(page.split_once("application/json\">").unwrap().1.split_once("</script>").unwrap().0).unwrap()
}

#[test]
fn bitcode_is_shown_beside_its_source_or_else_its_listing() {
    let folder = Folder::new();
    let source = "kernel void k(global int *out) {\n  *out = 7;\n}\n";
    folder.write("plain.bc", clang(source, &[]));
    folder.exits(0, "compile plain.bc --report page.html -o out.spv");
    assert_eq!(data(&folder)["sources"][0]["name"], "plain.bc, as imported");
    assert_contains(data(&folder)["sources"][0]["text"].as_str().unwrap(), "llvm.store");
    for (file, text) in [("k.cl", json!(source)), ("private.txt", Json::Null)] {
        folder.write(file, source);
        folder.write("lines.bc", clang(&format!("#line 1 \"{file}\"\n{source}"), &["-g"]));
        folder.exits(0, "compile lines.bc --report page.html -o out.spv");
        assert_eq!(data(&folder)["sources"][0]["text"], text, "{}", data(&folder)["sources"]);
    }
}

#[test]
fn a_refused_input_gets_a_page_that_ends_at_the_error() {
    let folder = Folder::new();
    folder.write("lacking.toml", "missing-capabilities = [\"Float64\"]");
    folder.write("double.bc", clang("kernel void k(global double *x) { *x *= *x; }", &[]));
    let message = folder.messages(1, "compile double.bc --profile lacking.toml --report page.html -o out.spv");
    assert_eq!(data(&folder)["error"], message.trim_end());
    assert!(!folder.path("out.spv").exists());
}
