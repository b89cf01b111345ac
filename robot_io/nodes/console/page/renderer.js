// Draws a list of items with WebGL2, from any view and projection. It knows nothing of robots or
// of the page, and draws into the framebuffer and viewport that are bound, such as a WebXR eye's.
//
// An item is {mesh, matrix, colour, layer}, and may be `unlit` or cast a `shadow`. The layers:
//   ground   a level surface with a grid, on which the shadows fall straight down
//   solid    the default
//   ghost    see-through, and behind whatever is solid
//   veil     see-through, with all of its surfaces shown
//   overlay  in front of everything else

export const BACKGROUND = [0.063, 0.078, 0.106];

const GHOST_DEPTH = 0.99; // of the depth buffer's range; solids are nearer

const VERTEX_SHADER = `#version 300 es
layout(location = 0) in vec3 vertex;
layout(location = 1) in vec3 normal;
uniform mat4 model, view, projection;
uniform bool isShadow;
uniform float groundHeight;
out vec3 world, facing, toEye;

void main() {
  world = (model * vec4(vertex, 1)).xyz;
  if (isShadow) world.z = groundHeight;
  mat3 axes = mat3(model);
  facing = axes * (normal / vec3(dot(axes[0], axes[0]), dot(axes[1], axes[1]), dot(axes[2], axes[2])));
  vec4 seen = view * vec4(world, 1);
  toEye = -seen.xyz * mat3(view);
  gl_Position = projection * seen;
}`;

const SURFACE_SHADER = `#version 300 es
precision highp float;
uniform vec4 colour;
uniform bool isUnlit;
in vec3 world, facing, toEye;
out vec4 pixel;

void main() {
  vec3 flatNormal = cross(dFdx(world), dFdy(world));
  vec3 normal = normalize(dot(facing, facing) > 0.0 ? facing : flatNormal);
  vec3 eye = normalize(toEye);
  if (dot(normal, eye) < 0.0) normal = -normal;
  float key = max(dot(normal, normalize(vec3(0.45, -0.35, 0.82))), 0.0);
  float light = 0.36 + 0.1 * normal.z + 0.34 * key + 0.3 * dot(normal, eye);
  // Black parts are lifted a little, or they would vanish against the background.
  vec3 lit = mix(vec3(0.13, 0.15, 0.19), vec3(1), colour.rgb) * light;
  pixel = vec4(isUnlit ? colour.rgb : lit, colour.a);
}`;

const GROUND_SHADER = `#version 300 es
precision highp float;
uniform vec4 colour, bounds;
uniform vec3 focus, background;
uniform float cell;
uniform bool isShadow;
in vec3 world, facing, toEye;
out vec4 pixel;

float grid(float size) {
  vec2 cells = world.xy / size;
  vec2 away = abs(fract(cells - 0.5) - 0.5) / fwidth(cells);
  return 1.0 - min(min(away.x, away.y), 1.0);
}

void main() {
  vec3 surface = colour.rgb + 0.035 * grid(cell) + 0.05 * grid(5.0 * cell);
  if (any(lessThan(world.xy, bounds.xy)) || any(greaterThan(world.xy, bounds.zw))) discard;
  float fade = smoothstep(0.25, 1.0, distance(world.xy, focus.xy) / focus.z);
  pixel = vec4(mix(surface * (isShadow ? 0.62 : 1.0), background, fade), 1);
}`;

export function compile(gl, fragmentShader, vertexShader = VERTEX_SHADER) {
  const program = gl.createProgram();
  for (const [type, source] of [
    [gl.VERTEX_SHADER, vertexShader],
    [gl.FRAGMENT_SHADER, fragmentShader],
  ]) {
    const shader = gl.createShader(type);
    gl.shaderSource(shader, source);
    gl.compileShader(shader);
    gl.attachShader(program, shader);
  }
  gl.linkProgram(program);
  if (!gl.getProgramParameter(program, gl.LINK_STATUS) && !gl.isContextLost()) {
    throw new Error(`The 3D view's shaders failed: ${gl.getProgramInfoLog(program)}`);
  }
  const uniforms = {};
  for (let index = 0; index < gl.getProgramParameter(program, gl.ACTIVE_UNIFORMS); index++) {
    const { name } = gl.getActiveUniform(program, index);
    uniforms[name] = gl.getUniformLocation(program, name);
  }
  return { program, uniforms };
}

export class Renderer {
  #gl;
  #surface;
  #ground;
  #uniforms;
  #uploaded = new WeakMap();

  constructor(gl) {
    this.#gl = gl;
    this.#surface = compile(gl, SURFACE_SHADER);
    this.#ground = compile(gl, GROUND_SHADER);
  }

  // `view` takes the robot's world, which has z up, to the eye's frame.
  draw(items, view, projection) {
    const gl = this.#gl;
    const layer = (name) => items.filter((item) => (item.layer ?? "solid") === name);
    gl.enable(gl.DEPTH_TEST);
    gl.depthRange(0, GHOST_DEPTH);
    gl.depthFunc(gl.LEQUAL);
    gl.disable(gl.BLEND);
    gl.blendFuncSeparate(gl.SRC_ALPHA, gl.ONE_MINUS_SRC_ALPHA, gl.ONE, gl.ONE_MINUS_SRC_ALPHA);
    this.#use(this.#ground, view, projection);
    for (const ground of layer("ground")) {
      this.#drawGround(
        ground,
        items.filter((item) => item.shadow),
      );
    }
    this.#use(this.#surface, view, projection);
    this.#drawAll(layer("solid"));
    gl.enable(gl.BLEND);
    this.#drawGhosts(layer("ghost"));
    gl.depthMask(false);
    this.#drawAll(layer("veil"));
    gl.disable(gl.DEPTH_TEST);
    this.#drawAll(layer("overlay"));
    gl.depthRange(0, 1);
    gl.depthMask(true);
  }

  #use({ program, uniforms }, view, projection) {
    this.#uniforms = uniforms;
    this.#gl.useProgram(program);
    this.#gl.uniformMatrix4fv(uniforms.view, false, view);
    this.#gl.uniformMatrix4fv(uniforms.projection, false, projection);
  }

  // A ground also has its `bounds` in x and y, a grid's `cell`, and a `focus`: the x, y and
  // radius of the circle beyond which it fades away.
  #drawGround(ground, casters) {
    const gl = this.#gl;
    const uniforms = this.#uniforms;
    gl.uniform4fv(uniforms.bounds, ground.bounds);
    gl.uniform3fv(uniforms.focus, ground.focus);
    gl.uniform3fv(uniforms.background, BACKGROUND);
    gl.uniform1f(uniforms.cell, ground.cell);
    gl.uniform1f(uniforms.groundHeight, ground.matrix[14]);
    gl.depthMask(false); // it hides nothing, so a tool that presses into it stays in sight
    gl.uniform1i(uniforms.isShadow, 0);
    this.#drawAll([ground]);
    gl.uniform1i(uniforms.isShadow, 1);
    this.#drawAll(casters.map((item) => ({ ...item, colour: ground.colour })));
    gl.depthMask(true);
  }

  #drawGhosts(ghosts) {
    const gl = this.#gl;
    gl.depthRange(GHOST_DEPTH, 1);
    gl.colorMask(false, false, false, false);
    this.#drawAll(ghosts);
    gl.colorMask(true, true, true, true);
    this.#drawAll(ghosts);
    gl.depthRange(0, GHOST_DEPTH);
  }

  #drawAll(items) {
    const gl = this.#gl;
    for (const { mesh, matrix, colour, unlit } of items) {
      gl.bindVertexArray(this.#uploaded.get(mesh) ?? this.#upload(mesh));
      gl.uniformMatrix4fv(this.#uniforms.model, false, matrix);
      gl.uniform4fv(this.#uniforms.colour, colour);
      gl.uniform1i(this.#uniforms.isUnlit ?? null, unlit ? 1 : 0);
      gl.drawElements(gl.TRIANGLES, mesh.faces.length, gl.UNSIGNED_INT, 0);
    }
  }

  #upload(mesh) {
    const gl = this.#gl;
    const array = gl.createVertexArray();
    gl.bindVertexArray(array);
    [mesh.vertices, mesh.normals].forEach((values, attribute) => {
      if (!values) return;
      gl.bindBuffer(gl.ARRAY_BUFFER, gl.createBuffer());
      gl.bufferData(gl.ARRAY_BUFFER, values, gl.STATIC_DRAW);
      gl.enableVertexAttribArray(attribute);
      gl.vertexAttribPointer(attribute, 3, gl.FLOAT, false, 0, 0);
    });
    gl.bindBuffer(gl.ELEMENT_ARRAY_BUFFER, gl.createBuffer());
    gl.bufferData(gl.ELEMENT_ARRAY_BUFFER, mesh.faces, gl.STATIC_DRAW);
    this.#uploaded.set(mesh, array);
    return array;
  }
}
