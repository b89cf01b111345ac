// Flat images in the headset's space: the cameras and the status.

import { matrixOf } from "./geometry.js";
import { compile } from "./renderer.js";

const VERTEX_SHADER = `#version 300 es
uniform mat4 placement, projection;
out vec2 at;

void main() {
  at = vec2(gl_VertexID & 1, gl_VertexID >> 1);
  gl_Position = projection * placement * vec4(at.x - 0.5, 0.5 - at.y, 0, 1);
}`;

const FRAGMENT_SHADER = `#version 300 es
precision mediump float;
uniform sampler2D image;
uniform float brightness;
in vec2 at;
out vec4 pixel;

void main() {
  vec4 colour = texture(image, at);
  pixel = vec4(colour.rgb * brightness, colour.a);
}`;

const TEXT = { width: 1024, line: 50, lines: 5, margin: 16, font: "34px system-ui, sans-serif" };

export class Panels {
  #gl;
  #shader;
  #textures = new Map();
  #pen = new OffscreenCanvas(TEXT.width, TEXT.lines * TEXT.line + 2 * TEXT.margin).getContext("2d");
  #written = new Map();

  constructor(gl) {
    this.#gl = gl;
    this.#shader = compile(gl, FRAGMENT_SHADER, VERTEX_SHADER);
  }

  // `image` is a canvas or a bitmap.
  show(name, image) {
    const gl = this.#gl;
    const texture = this.#textures.get(name)?.texture ?? gl.createTexture();
    gl.bindTexture(gl.TEXTURE_2D, texture);
    gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA, gl.RGBA, gl.UNSIGNED_BYTE, image);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.LINEAR);
    this.#textures.set(name, { texture, aspect: image.width / image.height });
  }

  write(name, lines) {
    const content = JSON.stringify(lines);
    if (content === this.#written.get(name)) return;
    this.#written.set(name, content);
    const pen = this.#pen;
    const style = getComputedStyle(document.documentElement);
    pen.reset();
    pen.fillStyle = style.getPropertyValue("--card");
    pen.roundRect(0, 0, TEXT.width, lines.length * TEXT.line + 2 * TEXT.margin, TEXT.margin);
    pen.fill();
    pen.font = TEXT.font;
    pen.textBaseline = "middle";
    lines.forEach(({ text, tone }, index) => {
      pen.fillStyle = style.getPropertyValue(`--${tone || "text"}`);
      pen.fillText(
        text,
        2 * TEXT.margin,
        TEXT.margin + (index + 0.5) * TEXT.line,
        TEXT.width - 4 * TEXT.margin,
      );
    });
    this.show(name, pen.canvas);
  }

  // `pose` is in the eye's frame, and `width` in metres.
  draw(name, pose, width, projection, brightness = 1) {
    if (!this.#textures.has(name)) return;
    const gl = this.#gl;
    const { texture, aspect } = this.#textures.get(name);
    const { program, uniforms } = this.#shader;
    gl.useProgram(program);
    gl.bindVertexArray(null);
    gl.disable(gl.DEPTH_TEST);
    gl.enable(gl.BLEND);
    gl.blendFuncSeparate(gl.SRC_ALPHA, gl.ONE_MINUS_SRC_ALPHA, gl.ONE, gl.ONE_MINUS_SRC_ALPHA);
    gl.bindTexture(gl.TEXTURE_2D, texture);
    gl.uniformMatrix4fv(uniforms.placement, false, matrixOf(pose, [width, width / aspect, 1]));
    gl.uniformMatrix4fv(uniforms.projection, false, projection);
    gl.uniform1f(uniforms.brightness, brightness);
    gl.drawArrays(gl.TRIANGLE_STRIP, 0, 4);
  }
}
