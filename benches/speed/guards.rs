//! What the watchdog, the heap limit and the guarded `pcall` and coroutines cost a script.

use sinew::{Host, HostOptions};

use crate::harness::{Bench, Figures, seconds, table};

/// Plain Lua, which a bare state can run too. Each is the body of a function.
const ROWS: [(&str, &str); 5] = [
    ("arithmetic", "local sum = 0 for i = 1, 50000 do sum = sum + i % 7 * 0.5 end"),
    ("tables", "for i = 1, 5000 do local point = { x = i, y = i } point.z = point.x + point.y end"),
    ("strings", "for i = 1, 3000 do local text = ('name' .. i):upper() end"),
    ("`pcall`", "local function f(x) return x end for i = 1, 10000 do pcall(f, i) end"),
    (
        "coroutines",
        "local step = coroutine.wrap(function() while true do coroutine.yield() end end) for _ = 1, 5000 do step() end",
    ),
];

pub fn cost(bench: &Bench) {
    table(&["script", "time with the watchdog over without", "time in Sinew over a bare Lua 5.4"]);
    for (name, body) in ROWS {
        let script = bench.script(&format!("sinew.on_update(function() {body} end)"));
        let [watched, unwatched] = [true, false].map(|watchdog| {
            let host = Host::new(HostOptions::default().watchdog(watchdog)).unwrap();
            host.load(&script).map(|()| host).unwrap()
        });
        let lua = mlua::Lua::new();
        let bare = lua.load(body).into_function().unwrap();
        let round = |_| {
            let [watched, unwatched] = [&watched, &unwatched].map(|host| seconds(|| host.tick().unwrap()));
            (watched / unwatched, watched / seconds(|| bare.call::<()>(()).unwrap()))
        };
        let (watchdog, whole): (Vec<_>, Vec<_>) = (0..100 * bench.rounds).map(round).unzip();
        let [watchdog, whole] = [watchdog, whole].map(|ratios| Figures::from_iter(ratios).quantile(0.5));
        println!("| {name} | {watchdog:.3} | {whole:.3} |");
    }
}
