// The Operate page, and the station's state in the header.

import { byId, make, toast, write } from "./dom.js";
import { forces } from "./forces.js";
import { Jog } from "./jog.js";
import { joints, streams } from "./panels.js";
import { Session } from "./session.js";
import { Stage } from "./stage.js";

const STATES = {
  idle: "Idle",
  active: "Active",
  fallback: "Fallback",
  estopped: "E-stopped",
  unknown: "Unknown",
};
const BACKENDS = { sim: "Simulation", emulated: "Emulated", hardware: "Hardware" };

// Who is driving, and the button that changes it.
function controlOf(hello, state) {
  const policyDrives = Object.values(state.devices).some(({ owner }) =>
    owner?.startsWith("policy"),
  );
  const policy = policyDrives ? "The policy" : "Nobody";
  if (!hello.teleop && policyDrives)
    return { who: policy, label: "Stop the policy", order: "stop_policy" };
  if (!hello.teleop) return { who: policy, label: "Start the policy", order: "start_policy" };
  if (state.control === "operator" && hello.policy)
    return { who: "You", label: "Hand back", order: "hand_back" };
  if (state.control === "operator")
    return { who: "The leaders", label: "Pause", order: "hand_back" };
  if (hello.policy) return { who: policy, label: "Take over", order: "take_over" };
  return { who: "Leaders paused", label: "Resume", order: "take_over" };
}

export class Operate {
  #updates = [];
  #passing = "";

  constructor(link, episodes, openEpisode) {
    this.link = link;
    this.order = async (message) => {
      const error = await link.order(message);
      if (error) toast(error);
    };
    this.jog = new Jog(link);
    this.stage = new Stage(this.jog);
    this.session = new Session(this.order, episodes, openEpisode);
    byId("pass").onclick = () => this.#pass();
    // On the press, not the release. A click is for those who have no pointer.
    byId("stop").onpointerdown = () => this.estop();
    byId("stop").onclick = ({ detail }) => detail === 0 && this.estop();
    for (const button of document.querySelectorAll("[data-do]")) {
      button.onclick = () => this.order({ do: button.dataset.do });
    }
  }

  setUp(hello) {
    this.hello = hello;
    this.hasLeaders = hello.teleop && hello.devices.some(({ kind }) => kind === "leader");
    const backends = new Set(hello.devices.map(({ backend }) => BACKENDS[backend]));
    write(byId("backend"), [...backends].join(" + "));
    byId("control").hidden = !(hello.policy || this.hasLeaders);
    byId("home").hidden = !hello.teleop;
    byId("reset-scene").hidden = !hello.simulated;
    this.jog.setUp(hello);
    this.session.setUp(hello);
    this.stage.setUp(hello);
    this.#updates = [joints(hello, this.jog), forces(hello, this.order), streams(hello)];
  }

  update(state) {
    const isActive = state.state === "active";
    const mayDrive = isActive && (!this.hello.policy || state.control === "operator");
    if (!isActive) this.jog.stop();
    document.body.dataset.state = state.state;
    write(byId("state"), STATES[state.state]);
    write(byId("reason"), state.reason);
    byId("reason").title = state.reason;
    Object.assign(byId("enable"), { hidden: isActive, disabled: state.state === "estopped" });
    byId("disable").hidden = !isActive;
    byId("reset").disabled = isActive;
    byId("home").disabled = !mayDrive;
    byId("reset-scene").disabled = state.session?.phase === "recording";
    if (byId("warnings").textContent !== state.warnings.join("")) {
      byId("warnings").replaceChildren(...state.warnings.map((text) => make("li", "", text)));
    }
    const { who, label, order } = controlOf(this.hello, state);
    write(byId("driver"), isActive ? who : "Nobody");
    write(byId("pass"), label);
    byId("pass").disabled = !isActive && (this.hello.policy || order === "take_over");
    this.#passing = byId("control").hidden ? "" : order;
    this.session.update(state);
    this.stage.update(state, mayDrive);
    this.#updates.forEach((update) => update(state));
  }

  lose() {
    this.jog.stop();
    document.body.dataset.state = "unknown";
    write(byId("state"), "Offline");
    write(byId("reason"), "");
    byId("warnings").replaceChildren();
  }

  async estop() {
    const stopped = this.link.stop();
    this.jog.stop();
    const error = await stopped;
    if (error) toast(error);
  }

  keyDown(key, event) {
    if (event.repeat) return;
    if (this.session.keyDown(key)) event.preventDefault();
    else if (key === "t") this.#pass();
    else this.jog.keyDown(key, event.code);
  }

  #pass() {
    if (this.#passing) this.order({ do: this.#passing });
  }
}
