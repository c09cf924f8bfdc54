---@meta
-- Vectors and quaternions. They are immutable, and their components are 64-bit floats.

--- A vec2, or a plain table such as `{ 1, 2 }` or `{ x = 1, y = 2 }`.
---@alias vec2_like vec2|number[]|{ x: number, y: number }

--- Two numbers. `*` and `/` take a number, or another vec2 component by component.
---@class vec2
---@field x number The first component.
---@field y number The second component.
---@field [integer] number A component by its place, from 1.
---@operator add(vec2_like): vec2
---@operator sub(vec2_like): vec2
---@operator mul(number|vec2_like): vec2
---@operator div(number|vec2_like): vec2
---@operator unm: vec2
---@operator concat(string): string
local Vec2 = {}

--- The components, as separate values.
---@return number x
---@return number y
function Vec2:unpack() end

--- Its length.
---@return number
function Vec2:length() end

--- The square of its length, which takes no root.
---@return number
function Vec2:length_squared() end

--- The dot product.
---@param other vec2_like
---@return number
function Vec2:dot(other) end

--- The distance between two points.
---@param other vec2_like
---@return number
function Vec2:distance(other) end

--- The same direction at length 1. Zero stays zero.
---@return vec2
function Vec2:normalize() end

--- Each component without its sign.
---@return vec2
function Vec2:abs() end

--- The lesser of each pair of components.
---@param other vec2_like
---@return vec2
function Vec2:min(other) end

--- The greater of each pair of components.
---@param other vec2_like
---@return vec2
function Vec2:max(other) end

--- The point on the line from this (`t` = 0) to `other` (`t` = 1). `t` is not clamped.
---@param other vec2_like
---@param t number
---@return vec2
function Vec2:lerp(other, t) end

--- The angle between two directions, from 0 to π; 0 if either is zero.
---@param other vec2_like
---@return number radians
function Vec2:angle_to(other) end

--- Steps towards `target` by at most `step`, without passing it.
---@param target vec2_like
---@param step number
---@return vec2
function Vec2:move_towards(target, step) end

--- The same direction, no longer than `longest`.
---@param longest number
---@return vec2
function Vec2:clamp_length(longest) end

--- The part of it that lies along `other`.
---@param other vec2_like
---@return vec2
function Vec2:project(other) end

--- A copy with another `x`.
---@param x number
---@return vec2
function Vec2:with_x(x) end

--- A copy with another `y`.
---@param y number
---@return vec2
function Vec2:with_y(y) end

--- The signed area between the two: positive if `other` is anticlockwise from this.
---@param other vec2_like
---@return number
function Vec2:cross(other) end

--- Makes a vec2: from its components, from one number for all of them, or from nothing for zero.
---@class vec2_type
---@field zero vec2 All zeros.
---@field one vec2 All ones.
---@field x vec2 The unit vector along X.
---@field y vec2 The unit vector along Y.
---@field unpack fun(v: vec2_like): number, number As `v:unpack`.
---@field length fun(v: vec2_like): number As `v:length`.
---@field length_squared fun(v: vec2_like): number As `v:length_squared`.
---@field dot fun(v: vec2_like, other: vec2_like): number As `v:dot`.
---@field distance fun(v: vec2_like, other: vec2_like): number As `v:distance`.
---@field normalize fun(v: vec2_like): vec2 As `v:normalize`.
---@field abs fun(v: vec2_like): vec2 As `v:abs`.
---@field min fun(v: vec2_like, other: vec2_like): vec2 As `v:min`.
---@field max fun(v: vec2_like, other: vec2_like): vec2 As `v:max`.
---@field lerp fun(v: vec2_like, other: vec2_like, t: number): vec2 As `v:lerp`.
---@field angle_to fun(v: vec2_like, other: vec2_like): number As `v:angle_to`.
---@field move_towards fun(v: vec2_like, target: vec2_like, step: number): vec2 As `v:move_towards`.
---@field clamp_length fun(v: vec2_like, longest: number): vec2 As `v:clamp_length`.
---@field project fun(v: vec2_like, other: vec2_like): vec2 As `v:project`.
---@field with_x fun(v: vec2_like, x: number): vec2 As `v:with_x`.
---@field with_y fun(v: vec2_like, y: number): vec2 As `v:with_y`.
---@field cross fun(v: vec2_like, other: vec2_like): number As `v:cross`.
---@overload fun(x: number, y: number): vec2
---@overload fun(all?: number|vec2_like): vec2
vec2 = {}

--- A vec3, or a plain table such as `{ 1, 2, 3 }` or `{ x = 1, y = 2, z = 3 }`.
---@alias vec3_like vec3|number[]|{ x: number, y: number, z: number }

--- Three numbers. `*` and `/` take a number, or another vec3 component by component.
---@class vec3
---@field x number The first component.
---@field y number The second component.
---@field z number The third component.
---@field [integer] number A component by its place, from 1.
---@operator add(vec3_like): vec3
---@operator sub(vec3_like): vec3
---@operator mul(number|vec3_like): vec3
---@operator div(number|vec3_like): vec3
---@operator unm: vec3
---@operator concat(string): string
local Vec3 = {}

--- The components, as separate values.
---@return number x
---@return number y
---@return number z
function Vec3:unpack() end

--- Its length.
---@return number
function Vec3:length() end

--- The square of its length, which takes no root.
---@return number
function Vec3:length_squared() end

--- The dot product.
---@param other vec3_like
---@return number
function Vec3:dot(other) end

--- The distance between two points.
---@param other vec3_like
---@return number
function Vec3:distance(other) end

--- The same direction at length 1. Zero stays zero.
---@return vec3
function Vec3:normalize() end

--- Each component without its sign.
---@return vec3
function Vec3:abs() end

--- The lesser of each pair of components.
---@param other vec3_like
---@return vec3
function Vec3:min(other) end

--- The greater of each pair of components.
---@param other vec3_like
---@return vec3
function Vec3:max(other) end

--- The point on the line from this (`t` = 0) to `other` (`t` = 1). `t` is not clamped.
---@param other vec3_like
---@param t number
---@return vec3
function Vec3:lerp(other, t) end

--- The angle between two directions, from 0 to π; 0 if either is zero.
---@param other vec3_like
---@return number radians
function Vec3:angle_to(other) end

--- Steps towards `target` by at most `step`, without passing it.
---@param target vec3_like
---@param step number
---@return vec3
function Vec3:move_towards(target, step) end

--- The same direction, no longer than `longest`.
---@param longest number
---@return vec3
function Vec3:clamp_length(longest) end

--- The part of it that lies along `other`.
---@param other vec3_like
---@return vec3
function Vec3:project(other) end

--- A copy with another `x`.
---@param x number
---@return vec3
function Vec3:with_x(x) end

--- A copy with another `y`.
---@param y number
---@return vec3
function Vec3:with_y(y) end

--- A copy with another `z`.
---@param z number
---@return vec3
function Vec3:with_z(z) end

--- The cross product, right-handed: `vec3.x:cross(vec3.y)` is `vec3.z`.
---@param other vec3_like
---@return vec3
function Vec3:cross(other) end

--- Turns towards `other` at an even rate, and blends the lengths.
---@param other vec3_like
---@param t number
---@return vec3
function Vec3:slerp(other, t) end

--- The way that it points along the ground, in radians from -π to π: 0 is +Z, and π/2 is +X.
---@return number radians
function Vec3:heading() end

--- Makes a vec3: from its components, from one number for all of them, or from nothing for zero.
---@class vec3_type
---@field zero vec3 All zeros.
---@field one vec3 All ones.
---@field x vec3 The unit vector along X.
---@field y vec3 The unit vector along Y.
---@field z vec3 The unit vector along Z.
---@field unpack fun(v: vec3_like): number, number, number As `v:unpack`.
---@field length fun(v: vec3_like): number As `v:length`.
---@field length_squared fun(v: vec3_like): number As `v:length_squared`.
---@field dot fun(v: vec3_like, other: vec3_like): number As `v:dot`.
---@field distance fun(v: vec3_like, other: vec3_like): number As `v:distance`.
---@field normalize fun(v: vec3_like): vec3 As `v:normalize`.
---@field abs fun(v: vec3_like): vec3 As `v:abs`.
---@field min fun(v: vec3_like, other: vec3_like): vec3 As `v:min`.
---@field max fun(v: vec3_like, other: vec3_like): vec3 As `v:max`.
---@field lerp fun(v: vec3_like, other: vec3_like, t: number): vec3 As `v:lerp`.
---@field angle_to fun(v: vec3_like, other: vec3_like): number As `v:angle_to`.
---@field move_towards fun(v: vec3_like, target: vec3_like, step: number): vec3 As `v:move_towards`.
---@field clamp_length fun(v: vec3_like, longest: number): vec3 As `v:clamp_length`.
---@field project fun(v: vec3_like, other: vec3_like): vec3 As `v:project`.
---@field with_x fun(v: vec3_like, x: number): vec3 As `v:with_x`.
---@field with_y fun(v: vec3_like, y: number): vec3 As `v:with_y`.
---@field with_z fun(v: vec3_like, z: number): vec3 As `v:with_z`.
---@field cross fun(v: vec3_like, other: vec3_like): vec3 As `v:cross`.
---@field heading fun(v: vec3_like): number As `v:heading`.
---@field slerp fun(v: vec3_like, other: vec3_like, t: number): vec3 As `v:slerp`.
---@overload fun(x: number, y: number, z: number): vec3
---@overload fun(all?: number|vec3_like): vec3
---@overload fun(xy: vec2_like, z: number): vec3
vec3 = {}

--- A vec4, or a plain table such as `{ 1, 2, 3, 4 }` or `{ x = 1, y = 2, z = 3, w = 4 }`.
---@alias vec4_like vec4|number[]|{ x: number, y: number, z: number, w: number }

--- Four numbers. `*` and `/` take a number, or another vec4 component by component.
---@class vec4
---@field x number The first component.
---@field y number The second component.
---@field z number The third component.
---@field w number The fourth component.
---@field [integer] number A component by its place, from 1.
---@operator add(vec4_like): vec4
---@operator sub(vec4_like): vec4
---@operator mul(number|vec4_like): vec4
---@operator div(number|vec4_like): vec4
---@operator unm: vec4
---@operator concat(string): string
local Vec4 = {}

--- The components, as separate values.
---@return number x
---@return number y
---@return number z
---@return number w
function Vec4:unpack() end

--- Its length.
---@return number
function Vec4:length() end

--- The square of its length, which takes no root.
---@return number
function Vec4:length_squared() end

--- The dot product.
---@param other vec4_like
---@return number
function Vec4:dot(other) end

--- The distance between two points.
---@param other vec4_like
---@return number
function Vec4:distance(other) end

--- The same direction at length 1. Zero stays zero.
---@return vec4
function Vec4:normalize() end

--- Each component without its sign.
---@return vec4
function Vec4:abs() end

--- The lesser of each pair of components.
---@param other vec4_like
---@return vec4
function Vec4:min(other) end

--- The greater of each pair of components.
---@param other vec4_like
---@return vec4
function Vec4:max(other) end

--- The point on the line from this (`t` = 0) to `other` (`t` = 1). `t` is not clamped.
---@param other vec4_like
---@param t number
---@return vec4
function Vec4:lerp(other, t) end

--- The angle between two directions, from 0 to π; 0 if either is zero.
---@param other vec4_like
---@return number radians
function Vec4:angle_to(other) end

--- Steps towards `target` by at most `step`, without passing it.
---@param target vec4_like
---@param step number
---@return vec4
function Vec4:move_towards(target, step) end

--- The same direction, no longer than `longest`.
---@param longest number
---@return vec4
function Vec4:clamp_length(longest) end

--- The part of it that lies along `other`.
---@param other vec4_like
---@return vec4
function Vec4:project(other) end

--- A copy with another `x`.
---@param x number
---@return vec4
function Vec4:with_x(x) end

--- A copy with another `y`.
---@param y number
---@return vec4
function Vec4:with_y(y) end

--- A copy with another `z`.
---@param z number
---@return vec4
function Vec4:with_z(z) end

--- A copy with another `w`.
---@param w number
---@return vec4
function Vec4:with_w(w) end

--- Makes a vec4: from its components, from one number for all of them, or from nothing for zero.
---@class vec4_type
---@field zero vec4 All zeros.
---@field one vec4 All ones.
---@field x vec4 The unit vector along X.
---@field y vec4 The unit vector along Y.
---@field z vec4 The unit vector along Z.
---@field w vec4 The unit vector along W.
---@field unpack fun(v: vec4_like): number, number, number, number As `v:unpack`.
---@field length fun(v: vec4_like): number As `v:length`.
---@field length_squared fun(v: vec4_like): number As `v:length_squared`.
---@field dot fun(v: vec4_like, other: vec4_like): number As `v:dot`.
---@field distance fun(v: vec4_like, other: vec4_like): number As `v:distance`.
---@field normalize fun(v: vec4_like): vec4 As `v:normalize`.
---@field abs fun(v: vec4_like): vec4 As `v:abs`.
---@field min fun(v: vec4_like, other: vec4_like): vec4 As `v:min`.
---@field max fun(v: vec4_like, other: vec4_like): vec4 As `v:max`.
---@field lerp fun(v: vec4_like, other: vec4_like, t: number): vec4 As `v:lerp`.
---@field angle_to fun(v: vec4_like, other: vec4_like): number As `v:angle_to`.
---@field move_towards fun(v: vec4_like, target: vec4_like, step: number): vec4 As `v:move_towards`.
---@field clamp_length fun(v: vec4_like, longest: number): vec4 As `v:clamp_length`.
---@field project fun(v: vec4_like, other: vec4_like): vec4 As `v:project`.
---@field with_x fun(v: vec4_like, x: number): vec4 As `v:with_x`.
---@field with_y fun(v: vec4_like, y: number): vec4 As `v:with_y`.
---@field with_z fun(v: vec4_like, z: number): vec4 As `v:with_z`.
---@field with_w fun(v: vec4_like, w: number): vec4 As `v:with_w`.
---@overload fun(x: number, y: number, z: number, w: number): vec4
---@overload fun(all?: number|vec4_like): vec4
---@overload fun(xyz: vec3_like, w: number): vec4
vec4 = {}

--- A quat, or a plain table such as `{ 0, 0, 0, 1 }`.
---@alias quat_like quat|number[]|{ x: number, y: number, z: number, w: number }

--- A rotation. `a * b` turns by `b` and then by `a`; `q * v` turns a vec3.
---@class quat
---@field x number The axis's X, times the sine of half the angle.
---@field y number The axis's Y, times the sine of half the angle.
---@field z number The axis's Z, times the sine of half the angle.
---@field w number The cosine of half the angle.
---@field [integer] number A component by its place, from 1.
---@operator mul(quat): quat
---@operator mul(vec3): vec3
---@operator unm: quat
---@operator concat(string): string
local Quat = {}

--- The components, as separate values.
---@return number x
---@return number y
---@return number z
---@return number w
function Quat:unpack() end

--- Its length as four numbers: 1 for a rotation.
---@return number
function Quat:length() end

--- The dot product of the components.
---@param other quat_like
---@return number
function Quat:dot(other) end

--- The same rotation at length 1. Zeros give the identity.
---@return quat
function Quat:normalize() end

--- The rotation that undoes this one.
---@return quat
function Quat:inverse() end

--- Turns towards `other` the shorter way, at an even rate. `t` is not clamped.
---@param other quat_like
---@param t number
---@return quat
function Quat:slerp(other, t) end

--- Like `slerp`, but cheaper and not quite even.
---@param other quat_like
---@param t number
---@return quat
function Quat:lerp(other, t) end

--- The smallest turn from this to `other`, from 0 to π.
---@param other quat_like
---@return number radians
function Quat:angle_to(other) end

--- Turns towards `target` by at most `radians`, without passing it.
---@param target quat_like
---@param radians number
---@return quat
function Quat:rotate_towards(target, radians) end

--- The unit axis, and the angle from 0 to π.
---@return vec3 axis
---@return number radians
function Quat:to_axis_angle() end

--- The angles that `quat.euler` makes it from.
---@return vec3
function Quat:to_euler() end

--- Makes a quat from its components, or from nothing for the identity.
---@class quat_type
---@field identity quat No turn at all.
---@field unpack fun(q: quat_like): number, number, number, number As `q:unpack`.
---@field length fun(q: quat_like): number As `q:length`.
---@field dot fun(q: quat_like, other: quat_like): number As `q:dot`.
---@field normalize fun(q: quat_like): quat As `q:normalize`.
---@field inverse fun(q: quat_like): quat As `q:inverse`.
---@field slerp fun(q: quat_like, other: quat_like, t: number): quat As `q:slerp`.
---@field lerp fun(q: quat_like, other: quat_like, t: number): quat As `q:lerp`.
---@field angle_to fun(q: quat_like, other: quat_like): number As `q:angle_to`.
---@field rotate_towards fun(q: quat_like, target: quat_like, radians: number): quat As `q:rotate_towards`.
---@field to_axis_angle fun(q: quat_like): vec3, number As `q:to_axis_angle`.
---@field to_euler fun(q: quat_like): vec3 As `q:to_euler`.
---@overload fun(x: number, y: number, z: number, w: number): quat
---@overload fun(components?: quat_like): quat
quat = {}

--- A turn about an axis of any length, anticlockwise as seen from its tip.
---@param axis vec3_like
---@param radians number
---@return quat
function quat.axis_angle(axis, radians) end

--- Turns about Z, then X, then Y, in radians.
---@param x number
---@param y number
---@param z number
---@return quat
---@overload fun(angles: vec3_like): quat
function quat.euler(x, y, z) end

--- Turns +Z along `direction`, with +Y as near to `up` (default `vec3.y`) as it can be.
---@param direction vec3_like
---@param up? vec3_like
---@return quat
function quat.look(direction, up) end

--- The shortest turn from one direction to another.
---@param from vec3_like
---@param to vec3_like
---@return quat
function quat.between(from, to) end

--- Lua's `math`, which has three functions more.
---@class mathlib
math = {}

--- The same as `x ^ y`.
---@param x number
---@param y number
---@return number
function math.pow(x, y) end

--- `x`, or `low` if it is below that, or `high` if it is above that.
---@param x number
---@param low number
---@param high number
---@return number
function math.clamp(x, low, high) end

--- The same direction as an angle from -π to π. `math.wrap_angle(to - from)` is the shorter turn between two angles.
---@param radians number
---@return number radians
function math.wrap_angle(radians) end
