// Plays a recording of one or more files, with its skeletons. Without footage it runs on a clock of its own.
const skeletons = new Map();
function receiveSkeletons(name, text) {
  skeletons.set(name, new Uint16Array(unpacked(text).buffer));
  if (skeletons.size > 8) skeletons.delete(skeletons.keys().next().value);
  dispatchEvent(new Event("resize"));
}

class Player {
  time = 0;
  playing = false;
  video = $("video");

  constructor(onChange) {
    this.onChange = onChange;
    $("#play").onclick = $("#screen").onclick = () => this.toggle();
    this.video.onloadedmetadata = () => (this.video.currentTime = this.time - this.part.offset);
    addEventListener("resize", () => this.recording && this.draw());
    const tick = (now) => {
      if (this.playing) this.advance(Math.max(now - this.ticked, 0) / 1000);
      this.ticked = now;
      requestAnimationFrame(tick);
    };
    requestAnimationFrame(tick);
  }

  open(recording) {
    this.recording = recording;
    this.pause();
    this.seek(0);
  }

  seek(time) {
    this.time = clamp(time, 0, this.recording.duration);
    const part = this.recording.parts.findLast((one) => one.offset <= this.time);
    if (part !== this.part) {
      this.part = part;
      this.video.hidden = !part.video;
      if (part.video) this.video.src = data.media + part.video;
      else this.video.pause();
    } else if (part.video) this.video.currentTime = this.time - part.offset;
    if (this.playing) this.play(this.until);
    this.draw();
  }

  play(until = Infinity) {
    [this.playing, this.until, $("#play").textContent] = [true, until, "Pause"];
    if (this.part.video) this.video.play().catch(() => {}); // a later seek or pause interrupts it
  }

  pause() {
    [this.playing, $("#play").textContent] = [false, "Play"];
    this.video.pause();
  }

  toggle() {
    if (this.playing) return this.pause();
    if (this.time >= this.recording.duration - 0.05) this.seek(0);
    this.play();
  }

  advance(elapsed) {
    const { video, part } = this, speed = Number($("#speed").value), before = this.time;
    video.playbackRate = speed;
    if (!part.video || video.ended || video.error) this.time += elapsed * speed;
    else if (video.readyState >= 2 && !video.seeking) this.time = part.offset + video.currentTime;
    if (this.time >= Math.min(this.until, this.recording.duration)) this.pause();
    if (this.recording.parts.findLast((one) => one.offset <= this.time) !== part) this.seek(this.time);
    this.draw(before);
  }

  // The keys that both pages have. Returns whether the key was one of them.
  key({ key, shiftKey }) {
    const direction = { ArrowLeft: -1, ArrowRight: 1 }[key], faster = { ArrowDown: -1, ArrowUp: 1 }[key];
    if (key === " ") this.toggle();
    else if (faster) $("#speed").selectedIndex = clamp($("#speed").selectedIndex + faster, 0, $("#speed").length - 1);
    else if (!direction) return false;
    else {
      const { fps } = this.part, before = this.time;
      if (!shiftKey) this.pause();
      this.seek(shiftKey ? before + direction : (Math.floor(before * fps + 0.01) + direction + 0.005) / fps);
      this.onChange(before);
    }
    return true;
  }

  // `since` is the time from which the footage has just been played, if it has.
  draw(since) {
    $("#time").value = clock(this.time, this.recording.clock, 2);
    this.drawSkeletons();
    this.onChange(since);
  }

  drawSkeletons() {
    const [pen, width, height] = sized($("#screen canvas")), about = this.part.skeletons;
    if (!about) return;
    const frame = Math.min(Math.round((this.time - this.part.offset) * about.rate), about.frames - 1);
    const name = `${about.stem}-${Math.floor(frame / about.chunk)}`, levels = skeletons.get(name);
    if (levels === undefined) {
      skeletons.set(name, null);
      document.head.append(element("script", { src: `${data.media}${name}.js`, onload: (event) => event.target.remove() }));
    }
    if (!levels) return;
    const across = Math.min(width, height * about.aspect), down = across / about.aspect, joints = about.bones.length;
    Object.assign(pen, { lineWidth: 2.5, lineCap: "round" });
    for (let person = 0; person < about.people; person++) {
      const first = ((frame % about.chunk) * about.people + person) * joints * 2;
      const place = (joint) => [width / 2 + (levels[first + 2 * joint] / 32767.5 - 1) * across, height / 2 + (levels[first + 2 * joint + 1] / 32767.5 - 1) * down];
      pen.strokeStyle = data.colours[(person + 4) % data.colours.length];
      pen.beginPath();
      about.bones.forEach(([joint, parent]) => {
        if (!levels[first + 2 * joint]) return;
        pen.moveTo(...place(joint));
        pen.lineTo(...place(levels[first + 2 * parent] ? parent : joint));
      });
      pen.stroke();
    }
  }
}
