# For a model of simple shapes, by its name: the Menagerie model whose meshes fit its links. The
# console's 3D view draws them if that model is on the computer.
so101: robotstudio_so101
