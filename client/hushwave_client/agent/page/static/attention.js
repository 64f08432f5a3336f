// Reaching someone who is across the room: sounds, speech, and a screen that stays on.

const screen = document.querySelector("#guide video");
let sound, lock;

/** Browsers allow sound only after a tap. */
export function allowSound() {
  (sound ??= new AudioContext()).resume();
}

export const soundAllowed = () => sound?.state === "running";

/** The notes are frequencies. A voice that is not the device's own would send the words out of the home. */
export function announce(notes, words) {
  if (!sound) return;
  notes.forEach((frequency, place) => {
    const start = sound.currentTime + 0.18 * place;
    const [tone, volume] = [new OscillatorNode(sound, { frequency }), new GainNode(sound, { gain: 0.4 })];
    volume.gain.setTargetAtTime(0, start, 0.1);
    tone.connect(volume).connect(sound.destination);
    tone.start(start);
    tone.stop(start + 0.6);
  });
  const voice = globalThis.speechSynthesis?.getVoices().find(({ localService, lang }) => localService && lang.startsWith("en"));
  if (!voice) return;
  speechSynthesis.cancel();
  speechSynthesis.speak(Object.assign(new SpeechSynthesisUtterance(words), { voice }));
}

/** A page on plain HTTP has no wake lock, but a playing video keeps a screen on too. */
export function keepAwake() {
  lock ??= navigator.wakeLock?.request("screen").catch(() => null);
  if (screen.srcObject) return;
  const picture = document.createElement("canvas");
  screen.srcObject = picture.captureStream();
  picture.getContext("2d").clearRect(0, 0, 1, 1);
  screen.play().catch(() => null);
}

export function letSleep() {
  lock?.then((held) => held?.release());
  lock = screen.srcObject = null;
}

document.addEventListener("visibilitychange", letSleep);
