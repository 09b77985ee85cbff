name: own
object_root: true
recursion: optional
enforced: [minimum]
refused_in_patterns: [word_boundary]
limits: {depth: 5}
