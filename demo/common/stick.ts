/** A thumb stick. `x` and `y` are within the unit circle. */
export class Stick {
  x = 0;
  y = 0;

  constructor(private readonly base: HTMLElement) {
    base.onpointerdown = (event: PointerEvent): void => {
      base.setPointerCapture(event.pointerId);
      this.follow(event);
    };
    base.onpointermove = (event: PointerEvent): void => {
      if (base.hasPointerCapture(event.pointerId)) this.follow(event);
    };
    base.onpointerup = base.onpointercancel = (): void => this.tilt(0, 0);
  }

  private follow(thumb: PointerEvent): void {
    const { left, top, width } = this.base.getBoundingClientRect();
    const x = thumb.x - left - width / 2;
    const y = thumb.y - top - width / 2;
    const reach = Math.max(width / 3, Math.hypot(x, y));
    this.tilt(x / reach, y / reach);
  }

  private tilt(x: number, y: number): void {
    this.x = x;
    this.y = y;
    this.base.style.setProperty("--tilt", `${x * 60}% ${y * 60}%`);
  }
}
