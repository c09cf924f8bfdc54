use mlua::Table;

use super::Fixture;
use crate::script::vm::Rng;

struct Handle;
impl mlua::UserData for Handle {}

#[test]
fn keys_of_every_type_have_one_order() {
    let lua = Fixture::new();
    lua.bind("handle", |_, ()| Ok(Handle));
    let (mixed, keys): (Table, Table) = lua
        .run(
            "local keys = { 1, 2, 10, math.maxinteger - 1, math.maxinteger, -math.huge, math.mininteger,
               math.mininteger + 1, -1, 0, 0.5, 1e100,
               '', 'B', 'a', 'a\\0', 'ab', false, true, (coroutine.running()) }
             for i = 1, 50 do
               for _ = 1, i do local _ = {} end
               collectgarbage('step')
               for _, make in ipairs { function() return {} end, function() return function() return i end end,
                 handle, vec3, function() return coroutine.create(print) end,
                 function() return coroutine.wrap(print) end } do
                 keys[#keys + 1] = make()
               end
             end
             local mixed = {}
             for i = #keys, 1, -1 do mixed[keys[i]] = i end
             for _, walk in ipairs { pairs, function(t) return next, t end } do
               local seen = 0
               for key, place in walk(mixed) do
                 seen = seen + 1
                 assert(place == seen and rawequal(key, keys[seen]), seen)
               end
               assert(seen == #keys)
             end
             for i = #keys, 1, -1 do assert(rawequal(next(mixed, keys[i]), keys[i + 1])) end
             return mixed, keys",
        )
        .unwrap();
    let places = lua.vm.entries(&mixed).unwrap().into_iter().map(|(_, place)| place.as_usize().unwrap());
    assert!(places.eq(1..=keys.raw_len()));
}

#[test]
fn library_functions_and_tables_as_keys_have_one_order() {
    let source = "local names = {}
        for _, name in pairs { [math.sin] = 's', [pairs] = 'p', [string.rep] = 'r', [type] = 't', [vec3.cross] = 'c',
          [print] = 'P', [math] = 'M', [string] = 'S', [vec3] = 'V', [vec3.x] = 'x', [table.sort] = 'o' } do
          names[#names + 1] = name
        end
        return table.concat(names)";
    assert_eq!(Fixture::new().run::<String>(source).unwrap(), "crsptxoPMSV");
}

#[test]
fn a_table_may_change_while_it_is_walked() {
    Fixture::new().passes(
        "for _, walk in ipairs { pairs, function(t) return next, t end } do
           for _, t in ipairs { { 1, 2, 3, 4 }, { a = 1, b = 2, c = 3, d = 4 }, { 1, 2, c = 3, d = 4 } } do
             local seen = ''
             for key, value in walk(t) do
               seen = seen .. value
               t[key], t[3], t.c = nil
               if t[4] then t[4] = 9 elseif t.d then t.d = 9 end
               for _ in walk(t) do end
               collectgarbage()
             end
             assert(seen == '129' and next(t) == nil, seen)
           end
         end
         local t = { b = 1, d = 1 }
         assert(next(t, next(t)) == 'd')
         t.c = 1
         assert(next(t, next(t)) == 'c')
         for key in pairs(setmetatable({}, { __pairs = function() return ipairs { 'x' } end })) do t = key end
         assert(t == 1 and not pcall(pairs) and not pcall(next, 1) and not pcall(next, {}, 0 / 0))",
    );
}

#[test]
fn the_iterator_from_pairs_honours_its_arguments() {
    Fixture::new().passes(
        "local other = { 7, z = 8 }
         for _, t in ipairs { { 1, 2, 3 }, { a = 1, b = 2, c = 3 }, { 1, [true] = 2, [{}] = 3 } } do
           local step, keys = pairs(t), {}
           for key in next, t do keys[#keys + 1] = key end
           for _, i in ipairs { 2, 0, 1, 1, 3, 0, 2 } do assert(step(t, keys[i]) == keys[i + 1]) end
           assert(step(other) == 1 and step(other, 1) == 'z' and not pcall(step, t, 0 / 0))
         end",
    );
}

#[test]
fn a_walk_keeps_no_key_alive_and_goes_on_past_those_collected() {
    Fixture::new().passes(
        "for _, walk in ipairs { pairs, function() return next end } do
           local weak, keys = setmetatable({}, { __mode = 'k' }), {}
           for i = 1, 100 do keys[i] = {} weak[keys[i]] = i end
           local step = walk(weak)
           step(weak, (step(weak)))
           for i = 1, 100 do keys[i] = i % 10 == 0 and keys[i] or nil end
           collectgarbage()
           for i = 90, 10, -10 do assert(select(2, step(weak, keys[i])) == i + 10) end
           local count = 0
           for _ in step, weak do count = count + 1 end
           assert(count == 10, count)
         end",
    );
}

#[test]
fn a_next_loop_over_a_large_table_sorts_once() {
    Fixture::new().passes(
        "local t, count = {}, 0
         for i = 1, 100000 do t['k' .. i] = i end
         for key in next, t do t[key], count = nil, count + 1 end
         assert(count == 100000)",
    );
}

#[test]
fn sorting_is_stable() {
    let lua = Fixture::new();
    lua.passes(
        "for count = 0, 130 do
           local list = {}
           for i = 1, count do list[i] = { key = math.random(5), was = i } end
           table.sort(list, function(a, b) return a.key < b.key end)
           assert(#list == count)
           for i = 2, count do
             local a, b = list[i - 1], list[i]
             assert(a.key < b.key or a.key == b.key and a.was < b.was)
           end
         end
         local list = { 3, 1, 'x', 2 }
         assert(not pcall(table.sort, list) and table.concat(list) == '31x2')",
    );
    lua.fails_at(2, "attempt to compare", "\ntable.sort({ 1, {} })");
}

#[test]
fn random_streams_repeat_and_differ() {
    let lua = Fixture::new();
    let draw = |rng| {
        lua.vm.swap_rng(rng);
        lua.run::<(f64, i64)>("return math.random(), math.random(1000000)").unwrap()
    };
    assert_eq!(draw(Rng::new(0, "hero")), (0.996770099772285, 902672));
    assert_ne!(draw(Rng::new(0, "hero")), draw(Rng::new(1, "hero")));
    assert_ne!(draw(Rng::new(0, "hero")), draw(Rng::new(0, "heron")));
    lua.passes(
        "local counts = { [-1] = 0, [0] = 0, 0 }
         for _ = 1, 3000 do local n = math.random(-1, 1) counts[n] = counts[n] + 1 end
         for _, count in pairs(counts) do assert(count > 900) end
         math.randomseed(7) local first = math.random(0)
         math.randomseed(7.0) assert(first == math.random(0))
         math.randomseed(1e30) first = math.random(0)
         math.randomseed(1e31) assert(first ~= math.random(0))
         assert(math.random(5, 5) == 5 and math.random(math.mininteger, math.maxinteger))",
    );
    lua.fails_at(1, "is empty", "math.random(2, 1)");
}

#[test]
fn math_comes_from_libm() {
    let got: (f64, f64, f64, f64) =
        Fixture::new().run("return math.sin(1e22), math.atan(1, -2), math.exp(0.7), math.log(8, 2)").unwrap();
    assert_eq!(got, (libm::sin(1e22), libm::atan2(1.0, -2.0), libm::exp(0.7), 3.0));
}

#[test]
fn powers_have_the_bits_of_math_pow() {
    Fixture::new().passes(
        "local loaded = load('local x, y = ... return x ^ y, \"\\255^\"')
         for i = 1, 5000 do
           local x, y = i / 7, i / 997 - 2
           local expected = math.pow(x, y)
           assert(x ^ y == expected and loaded(x, y) == expected, i)
           assert(load(('return %a ^ %a'):format(x, y))() == expected, i)
         end
         assert(select(2, loaded(1, 1)) == '\\255^')",
    );
}

#[test]
fn powers_keep_their_precedence_metamethods_and_errors() {
    let lua = Fixture::new();
    lua.passes(
        r#"local t = { 3, x = { y = 3 } }
           function t:three() return 3, 100 end
           local function id(...) return ... end
           assert(-2 ^ 4 == -16 and 2 ^ -1 * 4 == 2 and 2 ^ 3 ^ 2 == 512 and 2 ^ 2 ^ 3 == 256 and (2 ^ 3) ^ 3 == 512)
           assert(2 ^ -1 ^ 3 == 0.5 and 1 + 2 ^ #t * 3 == 7 and 'a' .. 2 ^ 3 .. 'b' == 'a8.0b' and not 2 ^ 3 == false)
           assert(t.x.y ^ t[1] == 27 and t:three() ^ t:three() == 27 and id '2' ^ id { 3 }[1] == 8 and '2' ^ [[3]] == 8)
           assert(5e-1^-3 == 8 and .5^-0x1p+1 == 4 and 0xe-2^3 == 6 and (function(...) return ...^... end)(3, 9) == 27)
           assert(('a^b'):match '^a.b' == "a^b" and 2 --[[ ^ ]] ^ -- ^
             3 == 8 and id(function() return 2 ^ 3 end)() ^ 1 == 8 and math.type(2 ^ 3) == 'float')
           local eight = 2 ^ 3
           (id)(1)
           local nine = t[1] ^ t.x.y t[1] = 0
           assert(eight == 8 and nine == 27 and select('#', 2 ^ id(3, 4)) == 1)
           local own = setmetatable({}, { __pow = function(a, b) return { a, b } end })
           assert((own ^ 3)[2] == 3 and (3 ^ own)[1] == 3)
           assert(load('return 2 ^ 3', 'bare', 't', {})() == 8 and not load('return 2 ^'))
           local pieces = { 'return 2', ' ^ ', '3' }
           assert(load(function() return table.remove(pieces, 1) end)() == 8)"#,
    );
    lua.fails_at(2, "attempt to perform arithmetic on a nil value", "local x\nlocal y = x ^ 3");
}
