/* Sinew's C API. docs/c-api.md is the guide. cbindgen generates this file from crates/sinew-c/src.
 *
 * - A call returns SINEW_OK, which is 0, or another status. A call that returns a handle gives 0 when it fails.
 *   sinew_last_error() then has the message.
 * - Strings are UTF-8. Units are metres, seconds and radians. Y is up, and a character faces +Z. A quaternion is
 *   x, y, z, w. A matrix is 16 numbers, column by column.
 * - A call that lists things takes `out`, `capacity` and `count`. With a null `out` it only counts, and `count` may
 *   be null too.
 * - Strings and arrays that Sinew returns belong to it. They are valid until the end of the host's next call that
 *   runs the script: a tick or a phase, a signal, a load, a reload or a poll.
 * - Use a host only on the thread that made it. */

#ifndef SINEW_H
#define SINEW_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The version of this header. It rises when a struct or a function changes in a way that needs a rebuild.
#define SINEW_ABI_VERSION 1

// The call succeeded.
#define SINEW_OK 0

// An argument is null, out of range, not finite or not UTF-8.
#define SINEW_ERROR_INVALID 1

// No actor, clip, slot, node, property or key has that name.
#define SINEW_ERROR_UNKNOWN_NAME 2

// A handle is null, stale, of another kind, from another host, or used on another thread.
#define SINEW_ERROR_HANDLE 3

// A file is missing, unreadable or damaged.
#define SINEW_ERROR_FILE 4

// A script doesn't compile, raised an error, or ran out of time or memory.
#define SINEW_ERROR_SCRIPT 5

// The call is not allowed now: a phase is out of order, or a callback called back into the host.
#define SINEW_ERROR_MISUSE 6

// A buffer is too short. Nothing was written to it, and `count` is the length that it needs.
#define SINEW_ERROR_BUFFER 7

// A bug in Sinew. The host can only be freed.
#define SINEW_ERROR_INTERNAL 8

// No value.
#define SINEW_NIL 0

// A boolean: `numbers[0]` is 0 or 1.
#define SINEW_BOOL 1

// A number, in `numbers[0]`.
#define SINEW_NUMBER 2

// A string, in `text`.
#define SINEW_TEXT 3

// Two `numbers`.
#define SINEW_VEC2 4

// Three `numbers`.
#define SINEW_VEC3 5

// Four `numbers`.
#define SINEW_VEC4 6

// A rotation, in four `numbers`.
#define SINEW_QUAT 7

// An actor, in `actor`.
#define SINEW_ACTOR 8

// A list of `count` `items`.
#define SINEW_LIST 9

// A table of `count` `items`, each with a `key`.
#define SINEW_TABLE 10

// A clip reached an event with no length.
#define SINEW_EVENT_POINT 0

// A clip entered an interval.
#define SINEW_EVENT_BEGIN 1

// A clip left an interval.
#define SINEW_EVENT_END 2

// A playback ended. The name is `"finished"`, `"stopped"` or `"interrupted"`.
#define SINEW_EVENT_PLAYBACK_ENDED 3

// A state machine entered the state with this name. The data is the name of the state that it left, or nil.
#define SINEW_EVENT_STATE 4

// A line from `from` to `to`.
#define SINEW_DRAW_LINE 0

// A ball at `from`, whose radius is `size[0]`.
#define SINEW_DRAW_SPHERE 1

// A `text` at a `spot`, whose line is `size[1]` high.
#define SINEW_DRAW_TEXT 2

// A bar at a `spot`, filled from the left by the share in `value`.
#define SINEW_DRAW_BAR 3

// The hurtbox, hitboxes and controller of an `actor`.
#define SINEW_DRAW_CAPSULES 4

// The bones of an `actor`. `value` is true for its rest pose.
#define SINEW_DRAW_SKELETON 5

// A `value` to list or plot, under the label `text`.
#define SINEW_DRAW_WATCH 6

// `from` is a point of the world.
#define SINEW_SPOT_WORLD 0

// `from` is a point of the picture, from 0, 0 at the top left to 1, 1.
#define SINEW_SPOT_SCREEN 1

// It goes on the next line in the picture's top left corner.
#define SINEW_SPOT_CORNER 2

// Alpha is ignored.
#define SINEW_ALPHA_OPAQUE 0

// The surface is drawn only where alpha reaches the cutoff.
#define SINEW_ALPHA_MASK 1

// The surface is blended over what lies behind.
#define SINEW_ALPHA_BLEND 2

// The image tiles.
#define SINEW_WRAP_REPEAT 0

// The image tiles, and every other tile is flipped.
#define SINEW_WRAP_MIRROR 1

// The pixels at the edge extend outwards.
#define SINEW_WRAP_CLAMP 2

// A world of actors, with the Lua script that drives it.
typedef struct SinewHost SinewHost;

// Serves scripts, models, sounds and slots files from the game's own packages.
typedef struct SinewFiles {
  // Passed to `read`.
  void *user;
  // Reads a whole file, and hands it to `sinew_provide_file` before returning. If it doesn't, the file is missing.
  // `path` has forward slashes and no inner `..`. It is called on the host's thread.
  void (*read)(void *user, const char *path);
} SinewFiles;

// How a host runs. A field that is zero has its default.
typedef struct SinewHostOptions {
  // Ticks a second; 60 by default.
  double hz;
  // Seeds `math.random`.
  uint64_t seed;
  // How many threads of its own evaluate poses; 1 by default. See also `sinew_host_set_jobs`.
  size_t threads;
  // The most bytes of Lua heap; 512 MiB by default.
  size_t heap_limit;
  // The most joints in the world; 20 million by default.
  size_t joint_limit;
  // Stops a script that runs for more seconds than this in one call. It uses a thread and, on Unix, SIGURG. By
  // default there is no limit.
  double time_limit;
  // A TOML file of slot values, which override those of the script's own slots file.
  const char *slots_file;
  // Where files are read from; the disk by default. The struct is copied.
  const struct SinewFiles *files;
  // Whether `sinew_host_poll` reloads files that are saved on disk.
  bool watch;
} SinewHostOptions;

// The world's clock.
typedef struct SinewClock {
  // How many ticks have begun since the script started.
  uint64_t tick;
  // The time at the end of the last of those, in seconds.
  double time;
  // The length of a fixed tick, in seconds.
  double dt;
  // The code that the script gave `sinew.quit`, or -1 if it hasn't quit.
  int32_t exit_code;
} SinewClock;

// The script's camera.
typedef struct SinewCamera {
  // Where the eye is.
  float position[3];
  // The point in the middle of the picture.
  float target[3];
  // The vertical field of view.
  float fov;
} SinewCamera;

// A copy of a Lua value. Only the fields that its kind names are read. All zeros is nil.
typedef struct SinewValue {
  // `SINEW_NIL`, `SINEW_NUMBER` and so on.
  uint32_t kind;
  // A boolean, a number, a vector or a quaternion.
  double numbers[4];
  // A string.
  const char *text;
  // An actor's handle.
  uint64_t actor;
  // The content of a list or a table.
  const struct SinewValue *items;
  // How many items there are.
  size_t count;
  // This value's key, if it is an item of a table.
  const char *key;
} SinewValue;

// What a host needs in order to replay a recording.
typedef struct SinewRecordingInfo {
  // The `seed` to make the host with.
  uint64_t seed;
  // The `hz` to make the host with.
  double hz;
  // How many ticks were recorded.
  uint64_t ticks;
} SinewRecordingInfo;

// An actor's state after the last tick or phase.
typedef struct SinewActorInfo {
  // Its name.
  const char *name;
  // Its model's handle.
  uint64_t model;
  // From its model space to the world, with any attachment.
  double matrix[16];
  // How it really moved in the last tick, in the world, in metres a second.
  float velocity[3];
  // The last tick's root motion, in its own space.
  float root_travel[3];
  // The last tick's root motion about Y.
  float root_turn;
  // Whether it is to be drawn.
  bool visible;
  // Whether it has a controller that stands on something.
  bool grounded;
} SinewActorInfo;

// How a clip is played. A field that is zero has its default.
typedef struct SinewPlayOptions {
  // The name of the layer to play on; the base layer by default.
  const char *layer;
  // The length of the crossfade, in seconds.
  double fade;
  // The playback rate; 1 by default.
  double speed;
  // The time in the clip to start at.
  double time;
  // Plays once and holds the last pose, whatever the clip's own looping mode.
  bool once;
  // Starts again even if the layer is already playing this clip.
  bool restart;
  // Uses inertialization instead of a crossfade.
  bool inertial;
} SinewPlayOptions;

// A node's transform relative to its parent: scale, then rotation, then translation.
typedef struct SinewTransform {
  // The position, in the parent's space.
  float translation[3];
  // A unit quaternion.
  float rotation[4];
  // The scale along each of the node's own axes.
  float scale[3];
} SinewTransform;

// A matrix of 4 by 4 numbers.
typedef struct SinewMatrix {
  // Column by column, so the translation is in elements 12 to 14.
  float columns[16];
} SinewMatrix;

// Something that happened to an actor.
typedef struct SinewEvent {
  // `SINEW_EVENT_POINT` and so on.
  uint32_t kind;
  // The actor, which may have been removed since.
  uint64_t actor;
  // The event's name.
  const char *name;
  // The layer's name.
  const char *layer;
  // The clip's name. It is empty for a change of state.
  const char *clip;
  // The time in the clip, in seconds.
  double time;
  // The clip's share of its layer, times the layer's weight.
  double weight;
  // For a clip's event, a table of the values that it was declared with.
  struct SinewValue data;
} SinewEvent;

// A hitbox meeting another actor's hurtbox.
typedef struct SinewStrike {
  // The actor that struck.
  uint64_t attacker;
  // The name of its hitbox.
  const char *hitbox;
  // The actor that was hit.
  uint64_t victim;
  // The name of the node that was hit.
  const char *node;
  // Where it was touched, in the world.
  float point[3];
  // The hurtbox's outward normal there.
  float normal[3];
  // The velocity of the hitbox's touching part.
  float velocity[3];
} SinewStrike;

// A debug shape or a part of a HUD, to show until the next tick.
typedef struct SinewDrawing {
  // `SINEW_DRAW_LINE` and so on, which says which fields are used.
  uint32_t kind;
  // `SINEW_SPOT_WORLD` and so on.
  uint32_t spot;
  // A line's start, or where the thing is.
  float from[3];
  // A line's end.
  float to[3];
  // For a text or a bar, in pixels of a picture that is 720 high.
  float size[2];
  // The point of a text or a bar that goes on its spot, from 0, 0 at its top left to 1, 1.
  float anchor[2];
  // sRGB with alpha; white unless the script gave one.
  float color[4];
  // The plate behind a text or a bar; clear unless the script gave one.
  float background[4];
  // A text or a label.
  const char *text;
  // A bar's share, or a watched value.
  struct SinewValue value;
  // The actor whose capsules or bones are drawn.
  uint64_t actor;
} SinewDrawing;

// One playing of a sound. Sinew keeps its clock and position, and the game makes the noise.
typedef struct SinewSound {
  // The same from tick to tick. A later sound has a greater id.
  uint64_t id;
  // The path of its file, as `SinewFiles.read` is given it.
  const char *path;
  // Where it is in the world, if it is `positional`.
  float position[3];
  // Multiplies its amplitude.
  float volume;
  // Multiplies its speed and frequency.
  float pitch;
  // The distance within which it has its full volume.
  float radius;
  // How far into the file it is, in seconds.
  double time;
  // Whether it comes from a place.
  bool positional;
  // Whether it repeats.
  bool looping;
  // Whether it reached its end in the last tick. Let it ring out.
  bool finished;
  // Whether the script stopped it in the last tick.
  bool stopped;
} SinewSound;

// A function that scripts call. The arguments are valid until it returns. It gives a result with
// `sinew_host_set_result`. To raise a Lua error, it sets the result to the message and returns non-zero.
typedef int32_t (*SinewFunction)(void *user, struct SinewHost *host, const struct SinewValue *arguments, size_t count);

// Hears a signal that a script emits. The name and the data are valid until it returns.
typedef void (*SinewSignalCallback)(void *user,
                                    struct SinewHost *host,
                                    const char *signal,
                                    const struct SinewValue *data);

// Takes a line of text, which is valid until it returns.
typedef void (*SinewTextCallback)(void *user, const char *text);

// One job of several. Pass it the `context` that came with it.
typedef void (*SinewJob)(void *context, size_t index);

// Calls `job` with each index below `count`, in any order and on any threads, and returns when all the calls have.
typedef void (*SinewRunJobs)(void *user, SinewJob job, void *context, size_t count);

// A ray, a moving sphere, or a sphere at rest.
typedef struct SinewQuery {
  // Where it starts, in the world.
  double from[3];
  // A unit direction. It is zero for an overlap.
  double direction[3];
  // How far it goes, up to 1,000 km.
  double distance;
  // The sphere's radius, or 0 for a ray.
  double radius;
  // An actor whose own colliders it must pass through, or 0.
  uint64_t ignore;
} SinewQuery;

// Where a query meets the ground.
typedef struct SinewHit {
  // The point on the surface. A swept sphere stops with its centre at `point + normal * radius`.
  double point[3];
  // The surface's normal there.
  double normal[3];
  // Your own lasting number for a platform that may move, or 0 for ground that never does.
  uint64_t support;
} SinewHit;

// One tick's movement of a character controller, before any collision.
typedef struct SinewCharacterMove {
  // The actor that is moving.
  uint64_t actor;
  // Where its feet are, at the bottom of its capsule.
  double position[3];
  // How far it wants to go: root motion, the script's moves, gravity, a jump, and the platform that it rides.
  double travel[3];
  // The capsule's radius.
  double radius;
  // The capsule's whole height.
  double height;
  // The highest step that it walks up or down.
  double step;
  // The steepest slope that it stands on.
  double slope;
  // The length of the tick in the actor's own time, which may be 0.
  double dt;
  // Whether it is walking, and so should follow the ground down slopes and steps.
  bool snaps_to_ground;
} SinewCharacterMove;

// Where a character's move ended.
typedef struct SinewCharacterMoved {
  // Where its feet are now.
  double position[3];
  // The normal of the ground, if it is `grounded`.
  double normal[3];
  // The platform that it stands on, or 0.
  uint64_t support;
  // Whether it stands on something.
  bool grounded;
} SinewCharacterMoved;

// The game's physics. Only `raycast` is required; the other queries are estimated from rays where they are null. They
// are called on the host's thread, and must not call the host.
typedef struct SinewGround {
  // Passed to each callback.
  void *user;
  // Finds the first thing that a ray meets, and returns whether there is one.
  bool (*raycast)(void *user, const struct SinewQuery *query, struct SinewHit *out);
  // The same for a moving sphere.
  bool (*sweep)(void *user, const struct SinewQuery *query, struct SinewHit *out);
  // Writes the nearest point of each thing that a sphere touches, and returns how many it wrote.
  size_t (*overlap)(void *user, const struct SinewQuery *query, struct SinewHit *out, size_t capacity);
  // Writes a platform's present position (3 numbers) and rotation (4), and returns whether it still exists.
  bool (*support_frame)(void *user, uint64_t support, double *position, double *rotation);
  // Collides a character's move. `out` starts as a move through the air with nothing in the way.
  void (*move_character)(void *user, const struct SinewCharacterMove *step, struct SinewCharacterMoved *out);
} SinewGround;

// One node of a skeleton, and the mesh that it holds.
typedef struct SinewNode {
  // Its name, which need not be unique.
  const char *name;
  // Its parent's index, which is lower than its own, or -1 for a root.
  int32_t parent;
  // Its local transform at rest.
  struct SinewTransform rest;
  // Its mesh's index, or -1.
  int32_t mesh;
  // Its skin's index, or -1 if its mesh is rigid.
  int32_t skin;
  // The palette entry that its mesh's joint 0 stands for. A rigid mesh is drawn with that one matrix.
  size_t palette_start;
  // How many palette entries its mesh uses.
  size_t palette_count;
  // Its index in the source file.
  size_t source_index;
} SinewNode;

// One skinning matrix: a node's model-space matrix times `inverse_bind`.
typedef struct SinewPaletteEntry {
  // The node's index.
  size_t node;
  // From the mesh's space to the node's space.
  struct SinewMatrix inverse_bind;
} SinewPaletteEntry;

// A clip of a model.
typedef struct SinewClip {
  // Its name.
  const char *name;
  // Its length in seconds.
  double duration;
} SinewClip;

// The geometry that a node draws.
typedef struct SinewMesh {
  // Its name.
  const char *name;
  // How many parts it has, each with one material.
  size_t primitive_count;
  // How many morph targets (blend shapes) it has.
  size_t morph_count;
} SinewMesh;

// A part of a mesh with one material. An array that the mesh lacks is null.
typedef struct SinewPrimitive {
  // How many indices make a shape: 3 for triangles, 2 for lines and 1 for points.
  uint32_t indices_per_shape;
  // Its material's index.
  size_t material;
  // How many indices there are.
  size_t index_count;
  // The vertex indices.
  const uint32_t *indices;
  // How many vertices there are.
  size_t vertex_count;
  // 3 numbers for each vertex, before morphing and skinning.
  const float *positions;
  // 3 numbers for each vertex.
  const float *normals;
  // Two sets of texture coordinates, each with 2 numbers for each vertex.
  const float *uvs[2];
  // 4 numbers for each vertex, in linear RGBA.
  const float *colors;
  // `vertex_count + 1` offsets into `sinew_mesh_influences`. Vertex `v` has those from offset `v` up to offset `v + 1`.
  const uint32_t *influence_starts;
} SinewPrimitive;

// One skin weight. A vertex's weights add up to 1.
typedef struct SinewInfluence {
  // The joint, counted from the `palette_start` of the node that holds the mesh.
  uint32_t joint;
  // Its weight.
  float weight;
} SinewInfluence;

// A morph target, as offsets for only the vertices that move.
typedef struct SinewMorph {
  // Its name.
  const char *name;
  // How many vertices move.
  size_t count;
  // Their indices, in ascending order.
  const uint32_t *vertices;
  // 3 numbers for each of them, at weight 1.
  const float *positions;
  // 3 numbers for each of them, or null.
  const float *normals;
} SinewMorph;

// A material's use of a texture.
typedef struct SinewTextureRef {
  // The texture's index, or -1 for none.
  int32_t texture;
  // Which set of texture coordinates it uses: 0 or 1.
  uint32_t uv_set;
  // Transforms those coordinates: the U axis, the V axis and the offset.
  float transform[6];
} SinewTextureRef;

// A metallic-roughness material, as in glTF. Read animated values with `sinew_actor_get`.
typedef struct SinewMaterial {
  // Its name.
  const char *name;
  // Linear RGBA.
  float base_color[4];
  // Linear RGB, times the emissive strength.
  float emissive[3];
  // From 0 to 1.
  float metallic;
  // From 0 to 1.
  float roughness;
  // The strength of the normal map.
  float normal_scale;
  // The strength of the occlusion map.
  float occlusion_strength;
  // How much light passes through, from 0 to 1.
  float transmission;
  // `SINEW_ALPHA_OPAQUE` and so on.
  uint32_t alpha_mode;
  // For `SINEW_ALPHA_MASK`.
  float alpha_cutoff;
  // Base colour, metallic-roughness, normal, occlusion and emissive, in that order.
  struct SinewTextureRef textures[5];
  // Whether back faces are drawn.
  bool double_sided;
  // Whether lights are ignored.
  bool unlit;
} SinewMaterial;

// An image file and its sampler.
typedef struct SinewTexture {
  // Its name.
  const char *name;
  // The file's format, such as `"image/png"`.
  const char *media_type;
  // The file's content.
  const uint8_t *bytes;
  // How many bytes that is.
  size_t size;
  // `SINEW_WRAP_REPEAT` and so on, along U and V.
  uint32_t wrap[2];
  // Whether it is magnified with nearest-neighbour filtering.
  bool nearest;
} SinewTexture;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The `SINEW_ABI_VERSION` that the library was built with. Compare it with the header's.
uint32_t sinew_abi_version(void);

// The message of this thread's last failed call, with a script's file, line and traceback. It is never null, and is
// valid until the thread's next failure.
const char *sinew_last_error(void);

// The status of this thread's last failed call, for the calls that return a handle instead.
int32_t sinew_last_status(void);

// Makes a host with the default options, an empty world and no script. Returns null on failure.
struct SinewHost *sinew_host_new(void);

// Makes a host with these options, which may be null. Returns null on failure.
struct SinewHost *sinew_host_new_with(const struct SinewHostOptions *options);

// Frees a host and all that it has returned. Null is ignored. From the host's own callback, or for a host that has
// been freed, it only sets the last error.
void sinew_host_free(struct SinewHost *host);

// Loads a script and runs its set-up. Further scripts join the same world. If it fails, nothing changes.
int32_t sinew_host_load(struct SinewHost *host, const char *script);

// Reads the scripts again, and applies what was edited. If it fails, the last good version runs on.
int32_t sinew_host_reload(struct SinewHost *host);

// Reloads the scripts, models, sounds and slots files that you know have changed.
int32_t sinew_host_reload_files(struct SinewHost *host, const char *const *paths, size_t count);

// Reloads what has been saved, if the host was made with `watch`. Call it on every frame. `reloaded`, which may be
// null, says whether there was a reload. A broken save is returned as an error, and the last good version runs on.
int32_t sinew_host_poll(struct SinewHost *host, bool *reloaded);

// Starts the script again in a fresh world. Handles of actors and models go stale.
int32_t sinew_host_restart(struct SinewHost *host);

// Runs one fixed tick. If the script fails, the world still advances, and the error is returned.
int32_t sinew_host_tick(struct SinewHost *host);

// The first of a tick's three phases: takes in input, and runs update handlers, state machines and tasks. `dt` is the
// tick's length in seconds, which is usually `SinewClock.dt`.
int32_t sinew_host_begin_tick(struct SinewHost *host, double dt);

// The second phase: moves playbacks on, applies root motion and evaluates poses. Run your physics after it.
int32_t sinew_host_advance_tick(struct SinewHost *host);

// The last phase: moves controllers, runs pose handlers, solves feet and IK, and delivers events. It returns the
// script's error from any phase of this tick.
int32_t sinew_host_finish_tick(struct SinewHost *host);

// Saves the game, between ticks: the world, and the script's `state` tables, behaviors and random numbers. Write the
// bytes out before the next tick.
int32_t sinew_host_save_game(struct SinewHost *host, const void **bytes, size_t *size);

// Carries on from a saved game. Load the script first, and find actors again by name afterwards. A save that is damaged
// or from a newer release changes nothing.
int32_t sinew_host_load_game(struct SinewHost *host, const void *bytes, size_t size);

// Reads the world's clock.
int32_t sinew_host_clock(struct SinewHost *host, struct SinewClock *out);

// From inside `SinewFiles.read`, gives the file's content. The bytes are copied.
int32_t sinew_provide_file(const void *bytes, size_t size);

// Presses or releases a key from the next tick: `"w"`, `"space"`, `"pad_south"`, or a name that the script has bound.
int32_t sinew_host_set_key(struct SinewHost *host, const char *key, bool down);

// Holds an axis such as `"move_x"` at a value, from the next tick until it is set again.
int32_t sinew_host_set_axis(struct SinewHost *host, const char *axis, double value);

// Moves the mouse from the next tick, in shares of the picture from its top left. `aspect` is the picture's width over
// its height.
int32_t sinew_host_set_mouse(struct SinewHost *host, double x, double y, double aspect);

// Tells the script where the game's camera is from the next tick, so that it can steer relative to the view.
//
int32_t sinew_host_set_camera(struct SinewHost *host, const float position[3], const float target[3]);

// Reads the script's camera.
int32_t sinew_host_camera(struct SinewHost *host, struct SinewCamera *out);

// Calls the script's handlers of a signal, as `sinew.emit` does. `data` may be null.
int32_t sinew_host_emit(struct SinewHost *host, const char *signal, const struct SinewValue *data);

// Reads the header of a recording, which `sinew run --record FILE` writes.
int32_t sinew_recording_info(const void *bytes, size_t size, struct SinewRecordingInfo *out);

// Plays a recording's input in the ticks that follow. The host must have the recording's seed and tick rate.
int32_t sinew_host_replay(struct SinewHost *host, const void *bytes, size_t size);

// The handle of the actor with this name, or 0. It lasts through reloads, until the actor is removed.
uint64_t sinew_actor_find(struct SinewHost *host, const char *name);

// Lists the handles of all actors, oldest first.
int32_t sinew_host_actors(struct SinewHost *host, uint64_t *out, size_t capacity, size_t *count);

// Makes an actor of a model, at the origin. Returns its handle, or 0.
uint64_t sinew_actor_spawn(struct SinewHost *host, const char *name, uint64_t model);

// Removes an actor. A callback can't.
int32_t sinew_actor_remove(struct SinewHost *host, uint64_t actor);

// Reads an actor's name, model, matrix and movement.
int32_t sinew_actor_info(struct SinewHost *host, uint64_t actor, struct SinewActorInfo *out);

// Reads an actor's position: in the world, or relative to the node that it is attached to.
//
int32_t sinew_actor_position(struct SinewHost *host, uint64_t actor, float out[3]);

// Sets an actor's position.
//
int32_t sinew_actor_set_position(struct SinewHost *host, uint64_t actor, const float position[3]);

// Reads an actor's rotation: in the world, or relative to the node that it is attached to.
//
int32_t sinew_actor_rotation(struct SinewHost *host, uint64_t actor, float out[4]);

// Sets an actor's rotation.
//
int32_t sinew_actor_set_rotation(struct SinewHost *host, uint64_t actor, const float rotation[4]);

// Reads how many ticks there are from one of an actor's poses to the next, as set for it or by the script's `sinew.lod`.
int32_t sinew_actor_pose_every(struct SinewHost *host,
                               uint64_t actor,
                               uint32_t *out);

// Poses an actor on only every n-th tick, to save time. 0 leaves that to the script's `sinew.lod`. Events and root
// motion don't change, and reading the actor's pose still gives the present one.
int32_t sinew_actor_set_pose_every(struct SinewHost *host, uint64_t actor, uint32_t ticks);

// Reads the matrix from a node's space to the world, as for a socket.
//
int32_t sinew_actor_node_matrix(struct SinewHost *host, uint64_t actor, size_t node, double out[16]);

// Finds a node's index by its name, path or humanoid role. The index holds until the model's file is reloaded.
int32_t sinew_actor_node(struct SinewHost *host, uint64_t actor, const char *name, size_t *out);

// Reads a slot (a parameter), after smoothing.
int32_t sinew_actor_slot(struct SinewHost *host, uint64_t actor, const char *slot, double *out);

// Sets the value that a slot heads for.
int32_t sinew_actor_set_slot(struct SinewHost *host, uint64_t actor, const char *slot, double value);

// Reads a property such as `"Face@Morph.smile"`.
int32_t sinew_actor_get(struct SinewHost *host, uint64_t actor, const char *path, struct SinewValue *out);

// Sets a property's base value, which clips blend over. Null or nil restores its default.
int32_t sinew_actor_set(struct SinewHost *host, uint64_t actor, const char *path, const struct SinewValue *value);

// Reads one of the actor's `vars`. One that isn't set is nil.
int32_t sinew_actor_var(struct SinewHost *host, uint64_t actor, const char *name, struct SinewValue *out);

// Sets one of the actor's `vars`. Null or nil removes it.
int32_t sinew_actor_set_var(struct SinewHost *host, uint64_t actor, const char *name, const struct SinewValue *value);

// Plays a clip or blend space. If the layer is playing it already, only a given speed applies. `options` may be null.
int32_t sinew_actor_play(struct SinewHost *host,
                         uint64_t actor,
                         const char *clip,
                         const struct SinewPlayOptions *options);

// Fades out what a layer plays, over `fade` seconds. A null `layer` is the base layer.
int32_t sinew_actor_stop(struct SinewHost *host, uint64_t actor, const char *layer, double fade);

// Reads the state that a layer's machine is in, or null if it has no machine. A null `layer` is the base layer.
int32_t sinew_actor_state(struct SinewHost *host, uint64_t actor, const char *layer, const char **out);

// Lists every node's local transform, in the order of `sinew_model_nodes`.
int32_t sinew_actor_pose(struct SinewHost *host,
                         uint64_t actor,
                         struct SinewTransform *out,
                         size_t capacity,
                         size_t *count);

// Replaces the pose for this tick. Call it between `sinew_host_advance_tick` and `sinew_host_finish_tick`.
int32_t sinew_actor_set_pose(struct SinewHost *host, uint64_t actor, const struct SinewTransform *pose, size_t count);

// Lists the matrix from every node's space to the actor's model space.
int32_t sinew_actor_model_matrices(struct SinewHost *host,
                                   uint64_t actor,
                                   struct SinewMatrix *out,
                                   size_t capacity,
                                   size_t *count);

// Lists the skinning matrices of the last finished tick, in model space and in the order of `sinew_model_palette`.
int32_t sinew_actor_palette(struct SinewHost *host,
                            uint64_t actor,
                            struct SinewMatrix *out,
                            size_t capacity,
                            size_t *count);

// Lists the weights of the morph targets (blend shapes) of a node's mesh.
int32_t sinew_actor_morph_weights(struct SinewHost *host,
                                  uint64_t actor,
                                  size_t node,
                                  float *out,
                                  size_t capacity,
                                  size_t *count);

// Replaces a node's morph weights until poses are next evaluated.
int32_t sinew_actor_set_morph_weights(struct SinewHost *host,
                                      uint64_t actor,
                                      size_t node,
                                      const float *weights,
                                      size_t count);

// Hashes all that is drawn of an actor. Printed as 16 hexadecimal digits, it is the `pose` of `sinew run --trace`.
int32_t sinew_actor_pose_hash(struct SinewHost *host, uint64_t actor, uint64_t *out);

// A handle for the name of a slot, node, property, clip, key or signal, or 0. The calls that end in `_by` take it, and
// needn't read and look up a string. It works with any actor, follows reloads, and lasts as long as the host.
uint64_t sinew_name(struct SinewHost *host, const char *name);

// `sinew_host_set_key` with a handle from `sinew_name`.
int32_t sinew_host_set_key_by(struct SinewHost *host, uint64_t key, bool down);

// `sinew_host_emit` with a handle from `sinew_name`.
int32_t sinew_host_emit_by(struct SinewHost *host, uint64_t signal, const struct SinewValue *data);

// `sinew_actor_node` with a handle from `sinew_name`.
int32_t sinew_actor_node_by(struct SinewHost *host, uint64_t actor, uint64_t name, size_t *out);

// `sinew_actor_slot` with a handle from `sinew_name`.
int32_t sinew_actor_slot_by(struct SinewHost *host, uint64_t actor, uint64_t slot, double *out);

// `sinew_actor_set_slot` with a handle from `sinew_name`.
int32_t sinew_actor_set_slot_by(struct SinewHost *host, uint64_t actor, uint64_t slot, double value);

// `sinew_actor_get` with a handle from `sinew_name`.
int32_t sinew_actor_get_by(struct SinewHost *host, uint64_t actor, uint64_t path, struct SinewValue *out);

// `sinew_actor_set` with a handle from `sinew_name`.
int32_t sinew_actor_set_by(struct SinewHost *host, uint64_t actor, uint64_t path, const struct SinewValue *value);

// `sinew_actor_play` with a handle from `sinew_name`.
int32_t sinew_actor_play_by(struct SinewHost *host,
                            uint64_t actor,
                            uint64_t clip,
                            const struct SinewPlayOptions *options);

// Lists the last tick's changes of state, and then its other events in order. The next tick replaces them, so you
// need not read them.
int32_t sinew_host_events(struct SinewHost *host, struct SinewEvent *out, size_t capacity, size_t *count);

// Lists the last tick's hits.
int32_t sinew_host_strikes(struct SinewHost *host, struct SinewStrike *out, size_t capacity, size_t *count);

// Lists what the script drew in the last tick.
int32_t sinew_host_drawings(struct SinewHost *host, struct SinewDrawing *out, size_t capacity, size_t *count);

// Lists the sounds that are playing, oldest first, with those that ended in the last tick. There are at most 256.
int32_t sinew_host_sounds(struct SinewHost *host, struct SinewSound *out, size_t capacity, size_t *count);

// Makes `function` a global of the scripts that are loaded from now on.
int32_t sinew_host_add_function(struct SinewHost *host, const char *name, SinewFunction function, void *user);

// From inside a `SinewFunction`, sets what it returns to the script. The value is copied.
int32_t sinew_host_set_result(struct SinewHost *host, const struct SinewValue *value);

// Calls `callback` whenever a script calls `sinew.emit`. Null stops that.
int32_t sinew_host_on_signal(struct SinewHost *host, SinewSignalCallback callback, void *user);

// Sends each line that scripts `print` to `callback` instead of stdout. Null discards the lines.
int32_t sinew_host_on_print(struct SinewHost *host, SinewTextCallback callback, void *user);

// Sends warnings to `callback`, at the end of each call that runs the script. Null discards them.
int32_t sinew_host_on_warning(struct SinewHost *host, SinewTextCallback callback, void *user);

// Evaluates poses on the game's job system, once there are 128 actors or more. The results are the same bits. Null
// goes back to the calling thread alone.
int32_t sinew_host_set_jobs(struct SinewHost *host, SinewRunJobs run, void *user);

// Puts the game's ground in place of the script's floor, boxes and solid actors: for feet, controllers, rays, sweeps,
// overlaps and the camera. The struct is copied. Null goes back to the script's ground. It may change between phases.
int32_t sinew_host_set_ground(struct SinewHost *host, const struct SinewGround *ground);

// After `sinew_host_advance_tick`, reads the move that an actor's controller wants to make, for the game to collide in
// its own physics step. It fails if the actor has no controller at work, or if that has already moved in this tick.
int32_t sinew_actor_character_move(struct SinewHost *host, uint64_t actor, struct SinewCharacterMove *out);

// Says where that move ended. The controller moves no further in this tick.
int32_t sinew_actor_complete_character_move(struct SinewHost *host,
                                            uint64_t actor,
                                            const struct SinewCharacterMoved *moved);

// Loads a glTF, VRM, FBX or BVH file, or finds the model that was loaded from it. Returns its handle, or 0.
uint64_t sinew_model_load(struct SinewHost *host, const char *path);

// Loads a self-contained model file, such as a `.glb`, from memory. Returns its handle, or 0.
uint64_t sinew_model_load_bytes(struct SinewHost *host, const char *name, const void *bytes, size_t size);

// Makes a model that is only a skeleton, from the `name`, `parent` and `rest` of each node. Returns its handle, or 0.
uint64_t sinew_model_from_skeleton(struct SinewHost *host,
                                   const char *name,
                                   const struct SinewNode *nodes,
                                   size_t count);

// Gives a model a clip from sampled poses, `rate` of them a second. `frames` holds `count` transforms: one whole pose
// after another.
int32_t sinew_model_add_clip(struct SinewHost *host,
                             uint64_t model,
                             const char *name,
                             double rate,
                             const struct SinewTransform *frames,
                             size_t count);

// Removes a clip that was added, and stops its playbacks.
int32_t sinew_model_remove_clip(struct SinewHost *host, uint64_t model, const char *name);

// Removes a model and frees its memory. It fails while an actor has the model.
int32_t sinew_model_unload(struct SinewHost *host, uint64_t model);

// Reads a number that changes when the model's file is reloaded. Read its nodes and meshes again when it does.
int32_t sinew_model_version(struct SinewHost *host, uint64_t model, uint64_t *out);

// Lists a model's nodes, parents first.
int32_t sinew_model_nodes(struct SinewHost *host,
                          uint64_t model,
                          struct SinewNode *out,
                          size_t capacity,
                          size_t *count);

// Lists the joints of all of a model's skins, with an entry for each rigid mesh too.
int32_t sinew_model_palette(struct SinewHost *host,
                            uint64_t model,
                            struct SinewPaletteEntry *out,
                            size_t capacity,
                            size_t *count);

// Lists a model's clips: its file's, and then those that were declared.
int32_t sinew_model_clips(struct SinewHost *host,
                          uint64_t model,
                          struct SinewClip *out,
                          size_t capacity,
                          size_t *count);

// Lists a model's meshes.
int32_t sinew_model_meshes(struct SinewHost *host,
                           uint64_t model,
                           struct SinewMesh *out,
                           size_t capacity,
                           size_t *count);

// Lists the parts of a mesh, with pointers to their vertices.
int32_t sinew_mesh_primitives(struct SinewHost *host,
                              uint64_t model,
                              size_t mesh,
                              struct SinewPrimitive *out,
                              size_t capacity,
                              size_t *count);

// Lists the skin weights of a part of a mesh, vertex by vertex.
int32_t sinew_mesh_influences(struct SinewHost *host,
                              uint64_t model,
                              size_t mesh,
                              size_t primitive,
                              struct SinewInfluence *out,
                              size_t capacity,
                              size_t *count);

// Lists the morph targets of a part of a mesh, in the order of `sinew_actor_morph_weights`.
int32_t sinew_mesh_morphs(struct SinewHost *host,
                          uint64_t model,
                          size_t mesh,
                          size_t primitive,
                          struct SinewMorph *out,
                          size_t capacity,
                          size_t *count);

// Lists a model's materials.
int32_t sinew_model_materials(struct SinewHost *host,
                              uint64_t model,
                              struct SinewMaterial *out,
                              size_t capacity,
                              size_t *count);

// Lists a model's textures.
int32_t sinew_model_textures(struct SinewHost *host,
                             uint64_t model,
                             struct SinewTexture *out,
                             size_t capacity,
                             size_t *count);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SINEW_H */
