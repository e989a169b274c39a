import { useEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { NodeTile } from '#model';
import { nodePage } from './links.js';
import { Counts, Phase, SHAPES, type Tone, toneOf } from './phase.js';

const DARK = matchMedia('(prefers-color-scheme: dark)');

/** The side of one node's cell, in pixels. */
const pitchFor = (nodes: number) => (nodes <= 60 ? 24 : nodes <= 300 ? 15 : nodes <= 1500 ? 9 : 6);

/** Each shape is drawn once and then stamped, which keeps a cluster of thousands within a frame or two. */
function paint(canvas: HTMLCanvasElement, tiles: NodeTile[], columns: number, pitch: number): void {
  const side = Math.round(pitch * devicePixelRatio);
  Object.assign(canvas, { width: columns * side, height: Math.ceil(tiles.length / columns) * side });
  const colours = getComputedStyle(canvas);
  const stamps = new Map(
    Object.entries(SHAPES).map(([tone, shape]) => {
      const pen = new OffscreenCanvas(side, side).getContext('2d');
      pen?.scale(side / 10, side / 10);
      if (pen) pen.fillStyle = colours.getPropertyValue(`--${tone}`);
      pen?.fill(new Path2D(shape));
      return [tone, pen?.canvas.transferToImageBitmap()];
    }),
  );
  const pen = canvas.getContext('2d');
  for (const [index, { phase }] of tiles.entries()) {
    const stamp = stamps.get(toneOf(phase));
    if (stamp) pen?.drawImage(stamp, (index % columns) * side, Math.floor(index / columns) * side);
  }
}

/** One cluster's nodes on a canvas. The pointer or the arrow keys choose one, and a click or Enter opens it. */
export function NodeMap({ cluster, size, tiles }: { cluster: string; size: number; tiles?: NodeTile[] }) {
  const frame = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const [width, setWidth] = useState(0);
  const [cursor, setCursor] = useState<number>();
  const total = tiles?.length ?? size;
  const pitch = pitchFor(total);
  const columns = Math.max(1, Math.floor((width || 360) / pitch));

  useEffect(() => {
    const observer = new ResizeObserver(([entry]) => setWidth(entry?.contentRect.width ?? 0));
    if (frame.current) observer.observe(frame.current);
    return () => observer.disconnect();
  }, []);
  useEffect(() => {
    const draw = () => {
      if (canvas.current && tiles) paint(canvas.current, tiles, columns, pitch);
    };
    draw();
    DARK.addEventListener('change', draw);
    return () => DARK.removeEventListener('change', draw);
  }, [tiles, columns, pitch]);
  const counts = useMemo(() => {
    const found: Partial<Record<Tone, number>> = {};
    for (const { phase } of tiles ?? []) found[toneOf(phase)] = (found[toneOf(phase)] ?? 0) + 1;
    return found;
  }, [tiles]);

  const chosen = cursor === undefined ? undefined : tiles?.[cursor];
  const under = ({ offsetX, offsetY }: MouseEvent) =>
    Math.floor(offsetY / pitch) * columns + Math.floor(offsetX / pitch);
  const open = (tile: NodeTile | undefined) => tile && location.assign(nodePage(cluster, tile.name));
  const press = (event: KeyboardEvent) => {
    if (event.key === 'Enter') open(chosen);
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[event.key];
    if (step === undefined) return;
    event.preventDefault();
    setCursor((at = 0) => Math.min(Math.max(at + step, 0), total - 1));
  };
  const cell = (index: number) => ({
    left: `${(index % columns) * pitch}px`,
    top: `${Math.floor(index / columns) * pitch}px`,
    width: `${pitch}px`,
  });
  return (
    <>
      <div class="map" ref={frame}>
        <canvas
          ref={canvas}
          style={{ width: `${columns * pitch}px`, height: `${Math.ceil(total / columns) * pitch}px` }}
          tabIndex={0}
          role="application"
          aria-label={`The nodes of ${cluster}. Arrow keys choose one, and Enter opens it.`}
          onMouseMove={(event) => setCursor(under(event))}
          onMouseLeave={() => setCursor(undefined)}
          onClick={(event) => open(tiles?.[under(event)])}
          onFocus={() => setCursor((at) => at ?? 0)}
          onBlur={() => setCursor(undefined)}
          onKeyDown={press}
        />
        {chosen && <i class="cursor" style={cell(cursor ?? 0)} />}
      </div>
      <div class="caption">
        {!chosen && (total > 0 ? <Counts of={counts} /> : <span class="muted">No nodes</span>)}
        <span aria-live="polite">
          {chosen?.name} {chosen && <Phase of={chosen.phase} />}
        </span>
      </div>
    </>
  );
}
