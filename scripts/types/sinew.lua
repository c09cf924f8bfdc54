---@meta
-- The global `sinew`: making things, time, signals, input, the camera, the ground and drawing.

--- The runtime. Units are seconds, metres and radians; Y is up, and a character faces +Z.
---@class sinew
---@field time number Seconds since the world began, at the end of the present tick.
---@field tick integer How many ticks have begun: 0 in the first set-up.
---@field dt number The length of a tick.
---@field time_scale number How fast the world runs: 1 by default, and 0 freezes it. The script, its `dt` and its waits run on as before.
---@field reloads integer How often the script has been reloaded.
---@field input sinew.Input Keys, axes, the mouse and gamepads.
---@field camera sinew.Camera The camera, which exists headless too.
---@field floor boolean Whether the plane y = 0 is part of the ground; true by default. Writable.
---@field draw sinew.Draw Lines, spheres and text that last one tick.
sinew = {}

--- Loads a glTF, FBX or BVH file, or gives the model already loaded from it. `"file.glb#Node"` is one node's subtree.
---@param path string Relative to the calling file.
---@param options? sinew.ModelOptions
---@return sinew.Model
function sinew.model(path, options) end

--- Loads a WAV, Ogg Vorbis, FLAC, MP3 or AIFF file, or gives the sound already loaded from it.
---@param path string Relative to the calling file.
---@return sinew.Sound
function sinew.sound(path) end

--- Makes an actor or updates the options given. With no options it fetches one; with no name it makes one up.
---@param name string
---@param options? sinew.ActorOptions
---@return sinew.Actor
---@overload fun(options: sinew.ActorOptions): sinew.Actor
function sinew.actor(name, options) end

--- The actor with this name, or nil.
---@param name string
---@return sinew.Actor?
function sinew.find(name) end

--- Every actor, in the order made.
---@return sinew.Actor[]
function sinew.actors() end

--- The script's one table that survives reloads. A default is applied again only when it is edited.
---@generic T: table
---@param defaults? T
---@return T
function sinew.state(defaults) end

--- Takes slot values from a TOML file, and watches it. A missing file counts as empty.
---@param path string Relative to the calling file.
function sinew.slots_file(path) end

--- Animation level of detail: sets each actor's `pose_every` by its distance from `sinew.camera.position`, as in
--- `sinew.lod { { 10, 2 }, { 25, 4 } }`. An actor's own `pose_every` overrides it, and `{}` turns it off.
---@param levels number[][] Pairs of a distance in metres and the `pose_every` from there on, nearest first.
function sinew.lod(levels) end

--- Calls `handler` at the start of every tick.
---@param handler fun(dt: number)
---@return sinew.Subscription
function sinew.on_update(handler) end

--- Runs `body` as a coroutine that can wait, from the next tick. It carries on across saves unless it is edited.
---@param body fun()
---@return sinew.Subscription
function sinew.task(body) end

--- In a task, waits this long, rounded to the nearest tick and at least one.
---@param seconds? number
function sinew.wait(seconds) end

--- In a task, tries `condition` now and then on every tick, and returns its first true result.
---@generic T
---@param condition fun(): T?
---@return T
function sinew.wait_until(condition) end

--- Calls `handler` whenever the signal is emitted.
---@param signal string
---@param handler fun(data: any)
---@return sinew.Subscription
function sinew.on(signal, handler) end

--- Calls the signal's handlers before it returns. State machines hear it too.
---@param signal string
---@param data? any
function sinew.emit(signal, data) end

--- Calls `body` as if from a handler: in set-up, what it does happens on every load and is never undone.
---@generic T
---@param body fun(): T?
---@return T
function sinew.live(body) end

--- Returns `name` if it is in a list or among a table's keys, and otherwise raises an error that suggests the nearest.
---@generic T
---@param name T
---@param choices table
---@param kind string What the names are, such as `"weapon"`.
---@param context? string Goes in front of the message.
---@return T
function sinew.expect(name, choices, kind, context) end

--- Starts the script again in a fresh world after this tick, as F5 does. Not for set-up.
function sinew.restart() end

--- Ends the run after this tick.
---@param code? integer The exit code, from 0 (the default) to 255.
function sinew.quit(code) end

--- Adds a box to the ground or updates the options given. With no options it fetches one.
---@param name string
---@param options? sinew.BoxOptions
---@return sinew.Box
function sinew.box(name, options) end

--- Where a ray first meets the ground, which is the floor, the boxes and the solid actors; or nil.
---@param from vec3_like
---@param direction vec3_like
---@param distance? number Unlimited by default.
---@param options? sinew.QueryOptions
---@return vec3? point
---@return vec3? normal
---@return sinew.Contact? hit
function sinew.raycast(from, direction, distance, options) end

--- Where a sphere first meets the ground as its centre moves in a line; or nil.
---@param from vec3_like
---@param to vec3_like
---@param radius number
---@param options? sinew.QueryOptions
---@return vec3? point On the surface that it met.
---@return vec3? normal
---@return sinew.Contact? hit
function sinew.sweep(from, to, radius, options) end

--- All of the ground that a sphere touches, nearest first.
---@param centre vec3_like
---@param radius number
---@param options? sinew.QueryOptions
---@return sinew.Overlap[]
function sinew.overlap(centre, radius, options) end

--- Plots a value in the window. Call it on every tick.
---@param name string
---@param value sinew.Value
function sinew.watch(name, value) end

--- What a property, a variable or a key of an event can hold.
---@alias sinew.Value number|boolean|string|vec2|vec3|vec4|quat|number[]

--- What every `on…` and `task` returns.
---@class sinew.Subscription
---@field alive boolean False once it has been cancelled or has ended.
local Subscription = {}

--- Stops the handler or task. A task's `<close>` variables run.
function Subscription:cancel() end

--- A key by its place on a US keyboard, a mouse button, or a gamepad's button.
---@alias sinew.Key "a"|"b"|"c"|"d"|"e"|"f"|"g"|"h"|"i"|"j"|"k"|"l"|"m"|"n"|"o"|"p"|"q"|"r"|"s"|"t"|"u"|"v"|"w"|"x"|"y"|"z"|"0"|"1"|"2"|"3"|"4"|"5"|"6"|"7"|"8"|"9"|"f1"|"f2"|"f3"|"f4"|"f5"|"f6"|"f7"|"f8"|"f9"|"f10"|"f11"|"f12"|"space"|"enter"|"escape"|"tab"|"backspace"|"delete"|"insert"|"home"|"end"|"page_up"|"page_down"|"shift"|"ctrl"|"alt"|"super"|"caps_lock"|"left"|"right"|"up"|"down"|"minus"|"equals"|"comma"|"period"|"slash"|"backslash"|"semicolon"|"quote"|"backquote"|"left_bracket"|"right_bracket"|"mouse_left"|"mouse_right"|"mouse_middle"|"mouse_back"|"mouse_forward"|"pad_south"|"pad_east"|"pad_west"|"pad_north"|"pad_left_shoulder"|"pad_right_shoulder"|"pad_left_trigger"|"pad_right_trigger"|"pad_select"|"pad_start"|"pad_left_stick"|"pad_right_stick"|"pad_up"|"pad_down"|"pad_left"|"pad_right"

--- `move_x` and `move_y` are WASD, the arrows or the left stick, from -1 to 1, with D and W at +1. The others are this
--- tick's movement: `look_x` and `look_y` of the mouse or the right stick in radians, right and up positive, and `wheel` in notches.
---@alias sinew.Axis "move_x"|"move_y"|"look_x"|"look_y"|"wheel"

--- `sinew.input`.
---@class sinew.Input
---@field lock_mouse boolean Set it to hide the pointer and hold it in the window. The mouse and the right stick then leave the camera alone.
---@field dead_zone number The share of a stick's travel around its centre that counts as rest, from 0 to 0.9; 0.2 by default.
---@field look_speed number How fast the right stick looks around at most, in radians a second; 3 by default.
local Input = {}

--- Makes a name that works wherever a key does, and is down while any of these keys is.
---@param name string
---@param keys sinew.Key|string|(sinew.Key|string)[]
function Input.bind(name, keys) end

--- Whether the key is held.
---@param key sinew.Key|string A key, or a bound name.
---@return boolean
function Input.down(key) end

--- Whether the key went down. Each press is seen by exactly one tick.
---@param key sinew.Key|string A key, or a bound name.
---@return boolean
function Input.pressed(key) end

--- Whether the key came up. Each release is seen by exactly one tick.
---@param key sinew.Key|string A key, or a bound name.
---@return boolean
function Input.released(key) end

--- An axis's value in this tick.
---@param name sinew.Axis
---@return number
function Input.axis(name) end

--- Where the pointer is, from 0, 0 at the top left to 1, 1.
---@return number x
---@return number y
function Input.mouse() end

--- The point of the ground under the pointer, or nil.
---@return vec3?
function Input.ground() end

--- `sinew.camera`. Until a script or the user places it, the picture frames the actors.
---@class sinew.Camera
---@field position vec3|number[] Where it is.
---@field target vec3|number[] The point that it looks at and orbits.
---@field follow sinew.Actor? The actor that it keeps at the centre of its orbit. The ground then pulls it in.
---@field fov number The vertical field of view in radians: 0.66 by default.
---@field lag number The seconds in which it catches up half of its way to the followed actor: 0 by default.

--- A name, or sRGB as `{ r, g, b }` or `{ r, g, b, a }` from 0 to 1.
---@alias sinew.Color "red"|"green"|"blue"|"yellow"|"cyan"|"magenta"|"white"|"black"|"grey"|"gray"|vec3_like|vec4_like

--- `sinew.draw`. What it draws lasts one tick.
---@class sinew.Draw
local Draw = {}

--- A line between two points.
---@param from vec3_like
---@param to vec3_like
---@param color? sinew.Color
function Draw.line(from, to, color) end

--- A sphere.
---@param centre vec3_like
---@param radius number
---@param color? sinew.Color
function Draw.sphere(centre, radius, color) end

--- The X, Y and Z axes in red, green and blue.
---@param position vec3_like
---@param rotation? quat_like
function Draw.axes(position, rotation) end

--- Text on the screen or at a point of the world, or else as the next line in the corner.
---@param text string|number|boolean|vec2|vec3|vec4|quat
---@param options? sinew.HudOptions|vec3_like A vec3 is short for `{ position = … }`.
function Draw.text(text, options) end

--- A bar that fills from the left, as for health.
---@param share number How full it is, clamped to between 0 and 1.
---@param options? sinew.HudOptions|vec3_like A vec3 is short for `{ position = … }`.
function Draw.bar(share, options) end

--- The outlines of an actor's hurtbox, hitboxes and controller.
---@param actor sinew.Actor
function Draw.capsules(actor) end

--- An actor's bones.
---@param actor sinew.Actor
---@param options? sinew.SkeletonOptions
function Draw.skeleton(actor, options) end

--- Options of `sinew.draw.text` and `sinew.draw.bar`.
---@class sinew.HudOptions
---@field screen? vec2|number[] A point of the picture, from 0, 0 at the top left to 1, 1.
---@field position? vec3_like A point of the world, which it stands above.
---@field anchor? vec2|number[] Its own point that goes there, from 0, 0 to 1, 1. On the screen, by default the nearest edge or the centre.
---@field size? number|vec2|number[] In pixels at 720 rows: the height of text (17), or a bar's width, or its width and height.
---@field color? sinew.Color Of the letters, or of the filled part.
---@field background? sinew.Color Of the plate behind it.

--- Options of `sinew.draw.skeleton`.
---@class sinew.SkeletonOptions
---@field rest? boolean Draws the rest pose rather than the present one.
