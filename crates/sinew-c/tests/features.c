/* Each part of the API, used properly. */
#include <pthread.h>

#include "support.h"

static char heard[512];

static void hear(void *user, const char *text) {
    (void)user;
    strcat(strcat(heard, text), ";");
}

static void hear_signal(void *user, SinewHost *host, const char *signal, const SinewValue *data) {
    CHECK(data->kind == SINEW_ACTOR && data->actor == sinew_actor_find(host, "hero"));
    hear(user, signal);
}

static int32_t echo(void *user, SinewHost *host, const SinewValue *arguments, size_t count) {
    (void)user;
    OK(sinew_host_set_result(host, arguments));
    return count > 1;
}

static void values_pass_both_ways(void) {
    SinewHost *host = new_host(0);
    OK(sinew_host_add_function(host, "echo", echo, NULL));
    OK(sinew_host_on_print(host, hear, NULL));
    OK(sinew_host_on_warning(host, hear, NULL));
    OK(sinew_host_on_signal(host, hear_signal, NULL));
    uint64_t hero = load(host, HERO
                         "sinew.on('go', function(data)\n"
                         "  local back = echo(data)\n"
                         "  print(back.who == hero, back.list[1], back.list[2].z)\n"
                         "  sinew.emit('done', back.who) warn('careful')\n"
                         "end)\n"
                         "sinew.on('fail', function() echo('no key', true) end)");
    SinewValue list[] = {{.kind = SINEW_TEXT, .text = "caf\xc3\xa9"}, {.kind = SINEW_VEC3, .numbers = {1, 2, 3.5}}};
    SinewValue fields[] = {{.kind = SINEW_ACTOR, .actor = hero, .key = "who"},
                           {.kind = SINEW_LIST, .items = list, .count = 2, .key = "list"}};
    OK(sinew_host_emit_by(host, sinew_name(host, "go"), &(SinewValue){.kind = SINEW_TABLE, .items = fields, .count = 2}));
    CHECK(strcmp(heard, "true\tcaf\xc3\xa9\t3.5;done;careful;") == 0);
    FAILS(sinew_host_emit(host, "fail", NULL), SCRIPT, "main.lua:11: echo: no key");

    SinewValue value;
    OK(sinew_actor_set_var(host, hero, "mood", &list[0]));
    OK(sinew_actor_var(host, hero, "mood", &value));
    CHECK(value.kind == SINEW_TEXT && strcmp(value.text, list[0].text) == 0);
    sinew_host_free(host);
}

static void ticks_give_events_drawings_and_sounds(void) {
    SinewHost *host = new_host(0);
    uint64_t hero = load(host, HERO
                         "local step = sinew.sound('../assets/step.wav')\n"
                         "hero:on('step', function() step:play { volume = 0.5 } end)\n"
                         "require('sinew.machine')(hero, { start = 'go', states = {\n"
                         "  go = { play = 'walk', { to = 'rest', on = 'halt' } }, rest = { play = 'idle' } } })\n"
                         "hero:on_update(function()\n"
                         "  if sinew.input.down('w') then sinew.draw.line(vec3(0, 0, 0), vec3(0, sinew.input.axis('move_x'), 0)) end\n"
                         "end)");
    OK(sinew_host_set_key_by(host, sinew_name(host, "w"), true));
    OK(sinew_host_set_axis(host, "move_x", 0.5));
    SinewEvent events[8];
    size_t count = 0;
    for (int tick = 0; tick < 10 && !(count && events[0].kind == SINEW_EVENT_POINT); tick++) {
        run(host, 1);
        OK(sinew_host_events(host, events, 8, &count));
    }
    CHECK(count == 1 && events[0].actor == hero && !strcmp(events[0].name, "step") && !strcmp(events[0].clip, "walk"));
    CHECK(events[0].data.count == 1 && !strcmp(events[0].data.items[0].key, "foot"));
    SinewSound sound;
    OK(sinew_host_sounds(host, &sound, 1, &count));
    CHECK(count == 1 && strcmp(sound.path, "assets/step.wav") == 0 && sound.volume == 0.5);
    SinewDrawing drawing;
    OK(sinew_host_drawings(host, &drawing, 1, &count));
    CHECK(count == 1 && drawing.kind == SINEW_DRAW_LINE && drawing.to[1] == 0.5);

    const char *state;
    OK(sinew_host_emit(host, "halt", NULL));
    run(host, 1);
    OK(sinew_host_events(host, events, 8, &count));
    CHECK(count && events[0].kind == SINEW_EVENT_STATE && !strcmp(events[0].name, "rest"));
    OK(sinew_actor_state(host, hero, NULL, &state));
    CHECK(strcmp(state, "rest") == 0);
    sinew_host_free(host);
}

static void handles_last_through_reloads(void) {
    SinewHost *host = new_host(0);
    uint64_t hero = load(host, HERO), lean = sinew_name(host, "lean"), before, after;
    double value;
    OK(sinew_actor_set_slot_by(host, hero, lean, 0.5));
    script = "sinew.model('../assets/mannequin.glb'):slot('first', { default = 1 })\n" HERO;
    OK(sinew_host_reload(host));
    OK(sinew_actor_slot_by(host, hero, lean, &value));
    CHECK(value == 0.5);
    script = HERO "oops(";
    FAILS(sinew_host_reload(host), SCRIPT, "main.lua:6");
    OK(sinew_actor_slot(host, hero, "first", &value));

    SinewActorInfo info;
    script = HERO;
    OK(sinew_actor_info(host, hero, &info));
    OK(sinew_model_version(host, info.model, &before));
    OK(sinew_host_reload_files(host, (const char *[]){"assets/mannequin.glb"}, 1));
    OK(sinew_model_version(host, info.model, &after));
    CHECK(before != after);

    uint32_t ticks;
    OK(sinew_actor_set_pose_every(host, hero, 4));
    OK(sinew_actor_pose_every(host, hero, &ticks));
    CHECK(ticks == 4);
    CHECK(sinew_actor_set_pose_every(host, hero, 70000) && strstr(sinew_last_error(), "pose_every is from 1"));
    OK(sinew_actor_set_pose_every(host, hero, 0));
    OK(sinew_actor_pose_every(host, hero, &ticks));
    CHECK(ticks == 1);
    sinew_host_free(host);
}

/* Skins every vertex as a renderer would, and returns the highest. */
static float top_of_mesh(SinewHost *host, uint64_t actor) {
    static SinewInfluence influences[200000];
    SinewActorInfo info;
    SinewNode nodes[256];
    SinewMatrix palette[256];
    SinewPrimitive parts[32];
    size_t node_count, part_count;
    float top = 0;
    OK(sinew_actor_info(host, actor, &info));
    OK(sinew_model_nodes(host, info.model, nodes, 256, &node_count));
    OK(sinew_actor_palette(host, actor, palette, 256, NULL));
    for (SinewNode *node = nodes; node < nodes + node_count; node++) {
        if (node->skin < 0) continue;
        OK(sinew_mesh_primitives(host, info.model, node->mesh, parts, 32, &part_count));
        for (size_t part = 0; part < part_count; part++) {
            OK(sinew_mesh_influences(host, info.model, node->mesh, part, influences, 200000, NULL));
            for (size_t vertex = 0; vertex < parts[part].vertex_count; vertex++) {
                const float *p = parts[part].positions + 3 * vertex;
                const uint32_t *starts = parts[part].influence_starts + vertex;
                float y = 0;
                for (SinewInfluence *it = influences + starts[0]; it < influences + starts[1]; it++) {
                    const float *m = palette[node->palette_start + it->joint].columns;
                    y += it->weight * (m[1] * p[0] + m[5] * p[1] + m[9] * p[2] + m[13]);
                }
                top = y > top ? y : top;
            }
        }
    }
    return top;
}

static void a_written_pose_moves_the_mesh(void) {
    SinewHost *host = new_host(0);
    uint64_t hero = load(host, HERO);
    SinewTransform pose[256];
    size_t count, hips;
    run(host, 1);
    float top = top_of_mesh(host, hero);
    CHECK(top > 1.6 && top < 2);
    OK(sinew_host_begin_tick(host, 0));
    OK(sinew_host_advance_tick(host));
    OK(sinew_actor_pose(host, hero, pose, 256, &count));
    OK(sinew_actor_node_by(host, hero, sinew_name(host, "hips"), &hips));
    pose[hips].translation[1] += 1;
    OK(sinew_actor_set_pose(host, hero, pose, count));
    OK(sinew_host_finish_tick(host));
    NEAR(top_of_mesh(host, hero), top + 1);

    SinewActorInfo info;
    SinewNode nodes[256];
    SinewMesh meshes[32];
    SinewMaterial materials[32];
    SinewMorph morphs[32];
    OK(sinew_actor_info(host, hero, &info));
    OK(sinew_model_nodes(host, info.model, nodes, 256, NULL));
    OK(sinew_model_meshes(host, info.model, meshes, 32, NULL));
    OK(sinew_model_materials(host, info.model, materials, 32, &count));
    CHECK(count > 0 && materials[0].base_color[3] == 1);
    size_t face = 0;
    while (nodes[face].mesh < 0 || meshes[nodes[face].mesh].morph_count == 0) face++;
    OK(sinew_mesh_morphs(host, info.model, nodes[face].mesh, 0, morphs, 32, &count));
    char path[128];
    float weights[32];
    snprintf(path, sizeof path, "%s@Morph.%s", nodes[face].name, morphs[0].name);
    OK(sinew_actor_set(host, hero, path, &(SinewValue){.kind = SINEW_NUMBER, .numbers = {0.75}}));
    OK(sinew_actor_morph_weights(host, hero, face, weights, 32, NULL));
    CHECK(weights[0] == 0.75);
    sinew_host_free(host);
}

static void a_model_is_built_in_memory(void) {
    SinewHost *host = sinew_host_new();
    SinewTransform arm = {{0, 0, 0}, {0, 0, 0, 1}, {1, 1, 1}}, elbow = arm, raised = arm;
    elbow.translation[1] = 1;
    raised.rotation[2] = 1;
    SinewNode nodes[] = {{.name = "arm", .parent = -1, .rest = arm}, {.name = "elbow", .parent = 0, .rest = elbow}};
    uint64_t model = sinew_model_from_skeleton(host, "robot", nodes, 2), robot = sinew_actor_spawn(host, "robot", model);
    OK(sinew_model_add_clip(host, model, "raise", 1, (SinewTransform[]){arm, elbow, raised, elbow}, 4));
    OK(sinew_actor_play(host, robot, "raise", &(SinewPlayOptions){.once = true}));
    run(host, 70);
    double matrix[16];
    OK(sinew_actor_node_matrix(host, robot, 1, matrix));
    NEAR(matrix[12], -1);
    OK(sinew_model_remove_clip(host, model, "raise"));
    FAILS(sinew_model_unload(host, model), MISUSE, "still has the model");
    OK(sinew_actor_remove(host, robot));
    OK(sinew_model_unload(host, model));
    FAILS(sinew_model_unload(host, model), HANDLE, "removed");
    sinew_host_free(host);
}

static bool deck(void *user, const SinewQuery *ray, SinewHit *hit) {
    (void)user;
    *hit = (SinewHit){{ray->from[0], -3, ray->from[2]}, {0, 1, 0}, 0};
    return ray->direction[1] == -1 && ray->from[1] - ray->distance <= -3;
}

static void stop_at_wall(void *user, const SinewCharacterMove *step, SinewCharacterMoved *moved) {
    CHECK(step->actor == *(uint64_t *)user);
    moved->position[2] = fmin(moved->position[2], 0.5);
    moved->position[1] = -3;
    moved->grounded = true;
}

static void the_game_moves_characters(void) {
    SinewHost *host = new_host(0);
    uint64_t hero = load(host, HERO "hero:controller {}\n"
                                    "hero:on_update(function() hero.vars.y = sinew.raycast(vec3(0, 9, 0), vec3(0, -2, 0)).y end)");
    OK(sinew_host_set_ground(host, &(SinewGround){.user = &hero, .raycast = deck, .move_character = stop_at_wall}));
    run(host, 60);
    SinewActorInfo info;
    SinewValue y;
    OK(sinew_actor_info(host, hero, &info));
    OK(sinew_actor_var(host, hero, "y", &y));
    CHECK(info.grounded && info.matrix[13] == -3 && info.matrix[14] == 0.5 && y.numbers[0] == -3);

    SinewCharacterMove step;
    OK(sinew_host_begin_tick(host, 0.1));
    OK(sinew_host_advance_tick(host));
    OK(sinew_actor_character_move(host, hero, &step));
    NEAR(step.travel[2], 0.14);
    OK(sinew_actor_complete_character_move(host, hero, &(SinewCharacterMoved){.position = {0, 7, 0}}));
    OK(sinew_host_finish_tick(host));
    OK(sinew_actor_info(host, hero, &info));
    CHECK(!info.grounded && info.matrix[13] == 7);
    sinew_host_free(host);
}

typedef struct {
    SinewJob job;
    void *context;
    size_t index;
    pthread_t thread;
} Task;

static void *run_task(void *argument) {
    Task *task = argument;
    task->job(task->context, task->index);
    return NULL;
}

static void run_jobs(void *user, SinewJob job, void *context, size_t count) {
    Task tasks[64];
    *(size_t *)user += count;
    for (size_t index = 0; index < count; index++) {
        tasks[index] = (Task){.job = job, .context = context, .index = index};
        CHECK(pthread_create(&tasks[index].thread, NULL, run_task, &tasks[index]) == 0);
    }
    while (count--) pthread_join(tasks[count].thread, NULL);
}

static void the_games_threads_give_the_same_bits(void) {
    SinewHost *hosts[] = {new_host(0), new_host(0)};
    uint64_t hashes[2];
    size_t jobs = 0;
    OK(sinew_host_set_jobs(hosts[1], run_jobs, &jobs));
    for (int index = 0; index < 2; index++) {
        load(hosts[index], HERO "for i = 1, 200 do sinew.actor('n' .. i, { model = man }):play('walk') end");
        run(hosts[index], 3);
        hashes[index] = hash_of(hosts[index], sinew_actor_find(hosts[index], "n200"));
        sinew_host_free(hosts[index]);
    }
    CHECK(jobs > 0 && hashes[0] == hashes[1]);
}

static void a_saved_game_carries_on_in_another_host(void) {
    SinewHost *host = new_host(0), *later = new_host(0);
    uint64_t hero = load(host, HERO);
    const void *bytes;
    size_t size;
    load(later, HERO);
    run(host, 20);
    OK(sinew_host_save_game(host, &bytes, &size));
    CHECK(sinew_host_load_game(later, bytes, size / 2) != SINEW_OK);
    OK(sinew_host_load_game(later, bytes, size));
    run(host, 5);
    run(later, 5);
    CHECK(hash_of(host, hero) == hash_of(later, sinew_actor_find(later, "hero")));
    sinew_host_free(host);
    sinew_host_free(later);
}

int main(void) {
    CHECK(sinew_abi_version() == SINEW_ABI_VERSION);
    values_pass_both_ways();
    ticks_give_events_drawings_and_sounds();
    handles_last_through_reloads();
    a_written_pose_moves_the_mesh();
    a_model_is_built_in_memory();
    the_game_moves_characters();
    a_saved_game_carries_on_in_another_host();
    the_games_threads_give_the_same_bits();
    return 0;
}
