extends "support.gd"
## Everything that passes between a script and a Godot game.

const WALKER := "res://scripts/walker.lua"


class Log:
	extends Logger
	var lines := []

	func _log_message(message: String, _error: bool) -> void:
		lines.append(message)

	func _log_error(_function, _file, _line, code: String, rationale: String, _notify, _type, _traces) -> void:
		lines.append(code + rationale)

	func count(text: String) -> int:
		return lines.filter(func(line: String) -> bool: return text in line).size()


var logged := Log.new()
var level: Node3D


func _initialize() -> void:
	OS.add_logger(logged)
	for test: Callable in [colliders, no_floor, platform, messages, input, duel, mistakes, reload]:
		level = Node3D.new()
		root.add_child(level)
		box(Vector3(0, 0.5, 0), Vector3(40, 1, 40))
		await test.call()
		level.free()
	OS.remove_logger(logged)
	print("finished")
	quit(failures)


func shape(body: Node3D, form: Shape3D, position: Vector3) -> void:
	var collider := CollisionShape3D.new()
	collider.shape = form
	collider.position = position
	body.add_child(collider)


func box(centre: Vector3, size: Vector3, body: Node3D = StaticBody3D.new()) -> Node3D:
	var form := BoxShape3D.new()
	form.size = size
	shape(body, form, Vector3.ZERO)
	body.position = centre
	level.add_child(body)
	return body


## A walker on the floor, whose top is at y = 1. A body has its origin at its middle, and faces -Z as Godot's do.
func walker(x: float, with_body: bool) -> Dictionary:
	var node: Node3D
	var model: Node3D
	if with_body:
		node = CharacterBody3D.new()
		var capsule := CapsuleShape3D.new()
		capsule.radius = 0.3
		capsule.height = 1.8
		shape(node, capsule, Vector3.ZERO)
		node.position = Vector3(x, 1.9, 0)
		node.rotation.y = PI
		level.add_child(node)
		model = spawn(node, Vector3(0, -0.9, 0))
		model.rotation.y = PI
	else:
		model = spawn(level, Vector3(x, 1, 0))
		node = model
	var animator := animate(node, {lua_script = WALKER})
	animator.add_function("double", func(number: float) -> float: return 2 * number + animator.get_slot("speed"))
	return {node = node, model = model, animator = animator}


func colliders() -> void:
	box(Vector3(0, 1.085, 3), Vector3(10, 0.17, 4))
	box(Vector3(0, 1.17, 3.25), Vector3(10, 0.34, 3.5))
	box(Vector3(0, 1.45, 4), Vector3(10, 0.9, 1))
	var walkers := [walker(-1, false), walker(1, true)]
	for one: Dictionary in walkers:
		one.animator.set_slot("speed", 1.4)
	await frames(200)
	for one: Dictionary in walkers:
		var at: Vector3 = one.model.global_position
		check(one.node.get_class() + " climbs two steps, and stops at a wall", absf(at.y - 1.34) < 0.01 and at.z > 3 and at.z < 3.3, at)
		check("its bones are within 0.1 mm", bone_gap(one.model, one.animator) < 1e-4)
		one.animator.set_slot("speed", null)
		one.node.global_position += Vector3(at.x * 7, 1.5, 0) - at
		box(Vector3(at.x * 7 + 0.3, 1.05, 0), Vector3(0.5, 0.1, 1))
	await frames(100)
	for one: Dictionary in walkers:
		var feet := ["foot_l", "foot_r"].map(func(foot: String) -> float: return bone_transform(skeleton_of(one.model), foot).origin.y)
		check("teleported, it lands with a foot on a block", absf(feet[0] - 1.18) < 0.02 and absf(feet[1] - 1.08) < 0.02, feet)


func no_floor() -> void:
	var walkers := [walker(0, false), walker(50, false)]
	await frames(10)
	walkers[0].node.global_position.x = -50
	await frames(120)
	check("both fall", walkers.all(func(one: Dictionary) -> bool: return one.model.global_position.y < -6))
	check("one warning is about the one that never had a floor", logged.count("has had no collider under it") == 1)


func platform() -> void:
	var lift := box(Vector3(0, 1.1, 0), Vector3(6, 0.2, 3), AnimatableBody3D.new())
	var walkers := [walker(-1, false), walker(1, true)]
	for one: Dictionary in walkers:
		one.node.position.y += 0.2
	await frames(10)
	create_tween().set_process_mode(Tween.TWEEN_PROCESS_PHYSICS).tween_property(lift, "position", Vector3(0, 1.6, 2), 1)
	await frames(70)
	for one: Dictionary in walkers:
		var at: Vector3 = one.model.global_position
		check(one.node.get_class() + " rides a platform", absf(at.y - 1.7) < 0.01 and absf(at.z - 2) < 0.05, at)


func messages() -> void:
	var animator: SinewAnimator = walker(0, true).animator
	var heard := {}
	animator.script_signal.connect(func(name: String, data: Variant) -> void: heard[name] = data)
	animator.state_changed.connect(func(from: String, to: String, _layer: String) -> void: heard[from + ">" + to] = true)
	animator.playback_ended.connect(func(clip: String, _layer: String, reason: String) -> void: heard[clip] = reason)
	animator.animation_event.connect(func(name: String, event: Dictionary) -> void: heard[name] = event)
	await frames(2)
	animator.send_signal("greet", {number = 21, place = Vector3.UP})
	animator.send_signal("look")
	await frames(70)
	check("signals and functions go both ways", heard.get("reply") == {"twice": 42, "list": [Vector3.UP]}, heard.get("reply"))
	check("integers and floats keep their types", heard.seen.lives is int and heard.seen.speed is float, heard.seen)
	check("a ray passes through the body", heard.seen.grounded and absf(heard.seen.floor.y - 1) < 1e-3, heard.seen)
	check("states and endings are signals", heard.has_all(["move>nod", "nod>move"]) and heard.get("nod") == "finished")
	check("print reaches the log", logged.count("hello from Lua") == 1)
	animator.set_slot("speed", 1.4)
	await frames(70)
	check("events are signals", heard.get("step", {}).get("foot") in ["foot_l", "foot_r"], heard.get("step"))
	check("an event's whole keys are integers", heard.step.dust is int and heard.step.weight is float, heard.step)
	check("slots and root motion can be read", absf(animator.get_slot("speed") - 60 * animator.get_root_motion_position().z) < 0.2)


func input() -> void:
	InputMap.add_action("leap")
	var one := walker(0, true)
	var key := InputEventKey.new()
	key.physical_keycode = KEY_SPACE
	var action := InputEventAction.new()
	action.action = "leap"
	for event: InputEvent in [key, action]:
		await frames(40)
		var before: float = one.model.global_position.y
		for pressed in [true, false]:
			event = event.duplicate()
			event.pressed = pressed
			Input.parse_input_event(event)
		await frames(15)
		check(event.get_class() + " makes it jump", absf(before - 1) < 0.01 and one.model.global_position.y > 1.3)


func duel() -> void:
	var hero := animate(spawn(level, Vector3(5, 1, 0)), {lua_script = "res://scripts/duel.lua", actor = "hero"})
	animate(spawn(level, Vector3(5, 1, 0.6)), {shares_world_with = hero, actor = "dummy"})
	var hits := []
	hero.hit.connect(func(hitbox: String, hit: Dictionary) -> void: hits.append([hitbox, hit.actor, roundf(hit.point.x)]))
	await frames(60)
	check("characters that share a world hit each other", hits == [["fist", "dummy", 5.0]], hits)
	hero.send_signal("add", "latecomer")
	var model := spawn(level, Vector3(-3, 1, 0))
	var latecomer := animate(model, {shares_world_with = hero, actor = "latecomer"})
	await frames(30)
	var is_shown := bone_gap(model, latecomer) < 1e-4 and model.position == Vector3(-3, 1, 0)
	check("another joins while the game runs", is_shown and logged.count("latecomer") == 0)
	hero.get_parent().free()
	await frames(2)
	check("it says so when the script's own node is gone", logged.count('"shares_world_with" must be') == 2)


func mistakes() -> void:
	var outside := FileAccess.open("res://scripts/outside.lua", FileAccess.WRITE)
	outside.store_string('sinew.model("../../man.glb")')
	outside.close()
	animate(spawn(level), {})
	animate(spawn(level), {lua_script = "res://scripts/missing.lua"})
	animate(spawn(level), {lua_script = "res://scripts/outside.lua"})
	animate(spawn(level), {lua_script = "res://scripts/duel.lua"})
	animate(spawn(level), {lua_script = WALKER, actor = "hreo"})
	animate(spawn(level, Vector3.ZERO, "res://models/sword.glb"), {lua_script = WALKER})
	animate(level, {lua_script = WALKER})
	var animator: SinewAnimator = walker(5, false).animator
	for frame in 3:
		animator.set_slot("sped", 1)
		animator.send_signal("fail", null)
		animator.send_signal("greet", level)
		await frames(2)
	for text: String in [
		"it has no script", "there is no res://scripts/missing.lua", "outside the game's assets", "several actors (hero, dummy)",
		'did you mean "hero"', "must use the same file", "several models under", 'did you mean "speed"',
		"walker.lua:28: the handler failed", "type Object can't be passed to Lua",
	]:
		check("one error says", logged.count(text) == 1, text)


func reload() -> void:
	var walkers := [walker(-1, false), walker(1, false)]
	var source := FileAccess.get_file_as_string(WALKER)
	await frames(2)
	await save(source + "\nthis is not Lua", func() -> bool: return logged.count("the last good version runs on") == 2)
	check("after a bad save the old script runs", morph(walkers[0].model, "smile") == 0.25)
	var smiles := func(one: Dictionary) -> bool: return morph(one.model, "smile") == 0.75
	await save(source.replace("0.25", "0.75"), func() -> bool: return walkers.all(smiles))
	await save(source, func() -> bool: return not walkers.any(smiles))


func save(text: String, has_shown: Callable) -> void:
	var file := FileAccess.open(WALKER, FileAccess.WRITE)
	file.store_string(text)
	file.close()
	var deadline := Time.get_ticks_msec() + 60_000
	while not has_shown.call() and Time.get_ticks_msec() < deadline:
		OS.delay_msec(10)
		await process_frame
	check("a save reaches every copy of a script", has_shown.call())
