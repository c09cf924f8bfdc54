local man = sinew.model("../models/mannequin.glb")
man:clip("walk", { events = {
  { 0.1, "step", foot = "foot_l", dust = 1 }, { 0.6, "step", foot = "foot_r", dust = 2 },
} })
man:clip("blink", { tracks = { ["Face@Morph.blink"] = { { 0, 0 }, { 0.5, 1 }, { 1, 0 } } } })
man:slot("speed", { min = 0, max = 4, smooth = 0.1 })
man:blend("move", { by = "speed", { 0, "idle" }, { 1.4, "walk" }, { 4, "run" } })
return man
