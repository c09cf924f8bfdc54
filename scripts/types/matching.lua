---@meta
-- Motion matching.

--- Options of `model:database`.
---@class sinew.DatabaseOptions
---@field [integer] string|sinew.Clip|sinew.DatabaseEntry A clip, or clips and files with tags.
---@field files? string|string[] A file, a folder or a glob such as `"mocap/*/*.bvh"`. Every clip in those files is added.
---@field mirror? boolean|string[] Adds a mirrored copy of every clip. A list gives the spellings of the two sides.
---@field footfall_event? string Adds an event of this name, with a `foot` key, wherever a foot lands.
---@field reduce? number Compresses every clip, within this error in metres.
---@field weights? sinew.FeatureWeights How much each feature counts in a search.
---@field trajectory? number[] The one to four times ahead at which trajectories are compared; 0.3, 0.6 and 1 by default.
---@field responsiveness? number At 2 the actor takes half as long to follow a change as at 1, the default.
---@field interval? number The seconds between searches while the actor's wishes stay the same; 0.2 by default.
---@field fade? number The seconds over which a switch is smoothed; 0.25 by default.

--- Clips and files of a database that share their tags, such as `{ "sneak", tags = { "crouch" } }`.
---@class sinew.DatabaseEntry
---@field [integer] string|sinew.Clip A clip.
---@field files? string|string[] A file, a folder or a glob.
---@field tags? string|string[] Only a playback that has exactly these tags can choose them.

--- How much each feature counts in a search. Each is 1 by default, and 0 ignores the feature.
---@class sinew.FeatureWeights
---@field foot_position? number Where the feet are.
---@field foot_velocity? number How the feet move.
---@field hip_velocity? number How the hips move.
---@field position? number Where the actor will be.
---@field facing? number Which way the actor will face.

--- A motion matching database.
---@class sinew.Database
---@field name string Its name in the model.
---@field alive boolean False once a reload has removed it.
---@field clips string[] The names of its clips. A clip from `files` is named after its file.
---@field frames integer How many frames a search can choose from, at 30 a second.
---@field weights sinew.FeatureWeights A copy of its weights. Writing a table replaces them all.
---@field trajectory number[] The times at which trajectories are compared. Writable.
---@field responsiveness number How quickly actors follow a change. Writable.
---@field interval number The seconds between searches. Writable.
---@field fade number The seconds over which a switch is smoothed. Writable.

--- The frame of a database that a playback shows.
---@class sinew.Match
---@field clip string The clip's name.
---@field time number The time in that clip.
---@field mirrored boolean Whether it is the clip's mirrored copy.
---@field cost number How badly the clip fitted at the last search; 0 is a perfect fit.
